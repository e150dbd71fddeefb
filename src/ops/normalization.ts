/** Normalisations by statistics of the input. Batch normalisation at inference is just a `mul` and an `add`. */

import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { indices, permute, repeated, unifyShapes, withoutAxes } from "../graph/shape.js";
import type { Axes } from "./axes/map.js";
import { keepingAxes, restating, sortedPlacesIn } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureAxes, type Family, floatDType } from "./definition.js";
import { channelAxis, type Layout, perChannel, spatialAxes } from "./windows.js";

interface Attributes {
  /** layer_norm(x, scale, bias) over the axes from `axis` on, whose shape `scale` and `bias` have. */
  layer_norm: { readonly axis: number; readonly epsilon: number };
  /** x·scale / sqrt(mean(x²) + epsilon) over the sorted `axes`, whose shape `scale` has. */
  rms_norm: { readonly axes: readonly number[]; readonly epsilon: number };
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

/** The statistics of 16-bit floats are taken in float32. */
const widened = (b: Builder, x: Value) => (x.dtype === "float64" ? x : b.cast(x, "float32"));

/** 1 / sqrt(mean(x²) + epsilon) */
export const inverseRms = (b: Builder, x: Value, axes: readonly number[], epsilon: number): Value =>
  b.op("rsqrt", [b.add(b.mean(b.mul(x, x), axes, true), epsilon)]);

/** (x - mean) / sqrt(variance + epsilon) */
export function standardize(b: Builder, x: Value, axes: readonly number[], epsilon: number): Value {
  const wide = widened(b, x);
  const centred = b.sub(wide, b.mean(wide, axes, true));
  return b.cast(b.mul(centred, inverseRms(b, centred, axes, epsilon)), x.dtype);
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

const rmsAxes: Axes<Attributes["rms_norm"]> = (call) => {
  const [x] = call.inputs;
  const { axes } = call.attrs;
  return {
    ...keepingAxes(x, "mixed", axes),
    operands: [indices(x.rank), axes],
    rearranging: restating(call, (order) => ({ axes: sortedPlacesIn(order, axes) })),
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
  rms_norm: {
    operands: ["x", "scale"],
    axes: rmsAxes,
    infer([x, scale], { axes }) {
      ensureAxes(axes, x.rank);
      ensure(
        axes.length > 0 && axes.every((axis, i) => i === 0 || axis > axes[i - 1]),
        "the axes are none, or not sorted",
      );
      unifyShapes(scale.shape, permute(x.shape, axes));
      return { dtype: floatDType(x, scale), shape: x.shape };
    },
    decompose(b, [x, scale], { axes, epsilon }) {
      const wide = widened(b, x);
      const normalized = b.cast(b.mul(wide, inverseRms(b, wide, axes, epsilon)), x.dtype);
      const [first] = axes;
      const between = withoutAxes(indices(x.rank), axes).filter((axis) => axis > first);
      return b.mul(
        normalized,
        b.unsqueeze(
          scale,
          between.map((axis) => axis - first),
        ),
      );
    },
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
      const axis = channelAxis(layout, x.rank);
      const none = repeated(0, x.rank);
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
