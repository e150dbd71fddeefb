/** Integers that stand for floats. `scale` and `zero` are scalars, or vectors along `axis`. */

import { extremes, isInteger } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { indices, unifyShapes } from "../graph/shape.js";
import type { Axes } from "./axes/map.js";
import { keepingAxes, restating } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureAxes, type Family, floatDType, sharedDType } from "./definition.js";

interface Attributes {
  /** quantize(x, scale, zero) = saturate(round(x / scale) + zero), in the dtype of `zero`. */
  quantize: { readonly axis: number };
  /** dequantize(q, scale, zero) = (q - zero)·scale. `q` may also be float16 weights. It is never folded. */
  dequantize: { readonly axis: number };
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

function aligned(b: Builder, [x, scale, zero]: readonly Value[], axis: number): Value[] {
  return [scale, b.cast(zero, scale.dtype)].map((v) => (v.rank ? b.unsqueeze(v, indices(x.rank - axis).slice(1)) : v));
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
    data: ["x"],
    infer(inputs, { axis }) {
      const [x, scale, zero] = inputs;
      floatDType(x, scale);
      ensureScaling(inputs, axis);
      ensure(isInteger(zero.dtype), () => `nothing is quantised to ${zero.dtype}`);
      return { dtype: zero.dtype, shape: x.shape };
    },
    decompose(b, inputs, { axis }) {
      const [scale, zero] = aligned(b, inputs, axis);
      const { dtype } = inputs[2];
      const [low, high] = extremes(dtype);
      return b.cast(b.clip(b.add(b.op("round", [b.div(inputs[0], scale)]), zero), Number(low), Number(high)), dtype);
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
      const [scale, zero] = aligned(b, inputs, axis);
      return b.mul(b.sub(b.cast(inputs[0], scale.dtype), zero), scale);
    },
  },
};
