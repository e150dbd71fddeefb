/** Normalisations by statistics of the input. Batch normalisation at inference is just a `mul` and an `add`. */

import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { indices, repeated, unifyShapes } from "../graph/shape.js";
import type { Axes } from "./axes/map.js";
import { keepingAxes, restating } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureAxes, type Family, floatDType } from "./definition.js";
import { channelAxis, type Layout, perChannel, spatialAxes } from "./windows.js";

interface Attributes {
  /** layer_norm(x, scale, bias) over the axes from `axis` on, whose shape `scale` and `bias` have. */
  layer_norm: { readonly axis: number; readonly epsilon: number };
  /** instance_norm(x, scale[C], bias[C]) over the spatial axes. */
  instance_norm: { readonly layout: Layout; readonly epsilon: number };
  /** x / (bias + alpha·Σ x²)^beta, summed over `size` channels, of which floor((size - 1) / 2) come before. */
  lrn: {
    readonly layout: Layout;
    readonly size: number;
    readonly alpha: number;
    readonly beta: number;
    readonly bias: number;
  };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

/** (x - mean) / sqrt(variance + epsilon). The statistics of 16-bit floats are taken in float32. */
export function standardize(b: Builder, x: Value, axes: readonly number[], epsilon: number): Value {
  const wide = x.dtype === "float64" ? x : b.cast(x, "float32");
  const centred = b.sub(wide, b.mean(wide, axes, true));
  return b.cast(b.mul(centred, b.op("rsqrt", [b.add(b.mean(b.mul(centred, centred), axes, true), epsilon)])), x.dtype);
}

/** Runtimes have fast kernels only for the last axes, so those stay last. */
const layerAxes: Axes<Attributes["layer_norm"]> = (call) => {
  const [x] = call.inputs;
  const normalized = indices(x.rank).slice(call.attrs.axis);
  const trailing = normalized.length;
  return {
    ...keepingAxes(x, "mixed", normalized),
    operands: [indices(x.rank), normalized, normalized],
    rearranging: { ...restating(call, (order) => ({ axis: order.length - trailing })), trailing },
  };
};

const instanceAxes: Axes<Attributes["instance_norm"]> = ({ inputs: [x], attrs: { layout } }) => {
  const channels = [channelAxis(layout, x.rank)];
  return { ...keepingAxes(x, "mixed", spatialAxes(layout, x.rank)), operands: [indices(x.rank), channels, channels] };
};

export const normalizationOps: Family<keyof Attributes> = {
  layer_norm: {
    operands: ["x", "scale", "bias"],
    axes: layerAxes,
    infer([x, scale, bias], { axis }) {
      ensureAxes([axis], x.rank);
      for (const { shape } of [scale, bias]) unifyShapes(shape, x.shape.slice(axis));
      return { dtype: floatDType(x, scale, bias), shape: x.shape };
    },
    decompose: (b, [x, scale, bias], { axis, epsilon }) =>
      b.add(b.mul(standardize(b, x, indices(x.rank).slice(axis), epsilon), scale), bias),
  },
  instance_norm: {
    operands: ["x", "scale", "bias"],
    axes: instanceAxes,
    infer([x, scale, bias], { layout }) {
      ensure(x.rank > 2, "there are no spatial axes");
      for (const { shape } of [scale, bias]) unifyShapes(shape, [x.shape[channelAxis(layout, x.rank)]]);
      return { dtype: floatDType(x, scale, bias), shape: x.shape };
    },
    decompose(b, [x, ...affine], { layout, epsilon }) {
      const [scale, bias] = affine.map((vector) => perChannel(b, vector, layout, x.rank));
      return b.add(b.mul(standardize(b, x, spatialAxes(layout, x.rank), epsilon), scale), bias);
    },
  },
  lrn: {
    operands: ["x"],
    axes: ({ inputs: [x], attrs }) => keepingAxes(x, "mixed", [channelAxis(attrs.layout, x.rank)]),
    infer([x], { size }) {
      ensure(x.rank > 1 && size > 0, "there are no channels to sum");
      return { dtype: floatDType(x), shape: x.shape };
    },
    decompose(b, [x], { layout, size, alpha, beta, bias }) {
      const [axis, none] = [channelAxis(layout, x.rank), repeated(0, x.rank)];
      const squares = b.pad(
        b.mul(x, x),
        none.with(axis, Math.floor((size - 1) / 2)),
        none.with(axis, Math.floor(size / 2)),
      );
      const shifts = indices(size).map((i) => b.slice(squares, axis, i, b.add(b.size(x, axis), i)));
      const sum = shifts.reduce((total, shift) => b.add(total, shift));
      return b.mul(x, b.pow(b.add(b.mul(sum, alpha), bias), -beta));
    },
  },
};
