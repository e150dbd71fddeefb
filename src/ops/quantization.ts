/** Integers that stand for floats. `scale` and `zero` are scalars, or vectors along `axis`. */

import { type DType, extremes, isInteger } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { broadcastShapes, indices, unifyShapes } from "../graph/shape.js";
import type { Axes } from "./axes/map.js";
import { ELEMENTWISE, keepingAxes, restating } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureAxes, type Family, floatDType, sharedDType } from "./definition.js";
import { holdsExactly } from "./math.js";
import { type Levels, roundInFloats } from "./recipes/fake-quantization.js";

interface Attributes {
  /** quantize(x, scale, zero) = saturate(round(x / scale) + zero), in the dtype of `zero`. */
  quantize: { readonly axis: number };
  /**
   * dequantize(q, scale, zero) = (q - zero)·scale. `q` may also be float16 weights. It is never folded.
   * A layer that reads `dynamic` weights may round its other operand to 8 bits, over the range that it finds there.
   */
  dequantize: { readonly axis: number; readonly dynamic?: boolean };
  /** fake_quantize(x, min, max) rounds to levels over the range, and gives floats. It is never folded. */
  fake_quantize: Levels;
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

function ensureScaling([x, scale, zero]: readonly Value[], axis: number): void {
  unifyShapes(scale.shape, zero.shape);
  if (scale.rank === 0) return;
  ensureAxes([axis], x.rank);
  unifyShapes(scale.shape, [x.shape[axis]]);
}

/** The scale and the zero, shaped to broadcast. 16-bit floats hold few integers, so their arithmetic is in float32. */
function scalingOf(b: Builder, [x, scale, zero]: readonly Value[], axis: number): Value[] {
  const dtype = scale.dtype === "float64" ? scale.dtype : "float32";
  const trailing = scale.rank === 0 ? [] : indices(x.rank - axis).slice(1);
  return [scale, zero].map((vector) => b.unsqueeze(b.cast(vector, dtype), trailing));
}

/** Casts whole floats, and takes those outside the dtype to its ends. */
function saturate(b: Builder, x: Value, dtype: DType): Value {
  const [lowest, highest] = extremes(dtype);
  if (holdsExactly(dtype, x.dtype)) return b.cast(b.clip(x, Number(lowest), Number(highest)), dtype);
  // The highest integer rounds up to a float that is outside the dtype.
  const outside = b.greaterEqual(x, Number(highest));
  return b.select(outside, highest, b.cast(b.select(outside, 0, b.max(x, Number(lowest))), dtype));
}

const scalingAxes: Axes<Attributes["quantize"]> = (call) => {
  const [x, scale] = call.inputs;
  const { axis } = call.attrs;
  const channels = scale.rank === 0 ? [] : [axis];
  return {
    ...keepingAxes(x, "through", []),
    operands: [indices(x.rank), channels, channels],
    // With one scale, `axis` may be any number.
    rearranging: restating(call, (order) => ({ axis: Math.max(order.indexOf(axis), 0) })),
  };
};

export const quantizationOps: Family<keyof Attributes> = {
  quantize: {
    operands: ["x", "scale", "zero"],
    axes: scalingAxes,
    data: ["x", "scale"],
    infer(inputs, { axis }) {
      const [x, scale, zero] = inputs;
      floatDType(x, scale);
      ensureScaling(inputs, axis);
      ensure(isInteger(zero.dtype), () => `nothing is quantised to ${zero.dtype}`);
      return { dtype: zero.dtype, shape: x.shape };
    },
    decompose(b, inputs, { axis }) {
      const [scale, zero] = scalingOf(b, inputs, axis);
      const steps = b.op("round", [b.div(b.cast(inputs[0], scale.dtype), scale)]);
      return saturate(b, b.add(steps, zero), inputs[2].dtype);
    },
  },
  dequantize: {
    operands: ["q", "scale", "zero"],
    axes: scalingAxes,
    kept: true,
    data: ["q"],
    infer(inputs, { axis }) {
      const [q, scale, zero] = inputs;
      sharedDType(q, zero);
      ensureScaling(inputs, axis);
      return { dtype: floatDType(scale), shape: q.shape };
    },
    decompose(b, inputs, { axis }) {
      const [scale, zero] = scalingOf(b, inputs, axis);
      return b.cast(b.mul(b.sub(b.cast(inputs[0], scale.dtype), zero), scale), inputs[1].dtype);
    },
  },
  fake_quantize: {
    operands: ["x", "min", "max"],
    axes: ELEMENTWISE,
    kept: true,
    infer: (inputs) => ({
      dtype: floatDType(...inputs),
      shape: inputs.map(({ shape }) => shape).reduce((x, y) => broadcastShapes(x, y)),
    }),
    decompose: (b, [x, ...range], levels) => roundInFloats(b, x, range, levels),
  },
};
