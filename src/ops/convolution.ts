/** Convolutions over any number of spatial axes. The weights have the image's layout. */

import * as D from "../graph/dim.js";
import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { fixedSize, indices, repeated, unifyShapes } from "../graph/shape.js";
import type { Type } from "../graph/type.js";
import type { Axes, Role } from "./axes/map.js";
import type { Builder } from "./builder/builder.js";
import { type Family, sharedDType } from "./definition.js";
import {
  channelAxis,
  ensureWindow,
  extentOf,
  fixedSamePads,
  imageShape,
  isUnpadded,
  type Layout,
  layoutPerm,
  padSpatial,
  padsOf,
  spatialAxes,
  spatialOf,
  taps,
  type Window,
  windowCounts,
} from "./windows.js";

interface Attributes {
  /** conv(x, w, bias?), with w as [out, in / groups, …kernel] or [out, …kernel, in / groups]. */
  conv: Window & { readonly groups: number };
  /**
   * conv_transpose(x, w, bias?), with w as [in, out / groups, …kernel] or [in, …kernel, out / groups].
   * Each spatial size becomes (size - 1)·stride + extent of the kernel - both pads + outputPadding.
   */
  conv_transpose: Window & {
    readonly groups: number;
    readonly pads: readonly number[];
    readonly outputPadding: readonly number[];
  };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

export const kernelOf = (w: Type, layout: Layout): number[] =>
  spatialOf(w.shape, layout).map((size) => fixedSize(size, "a kernel's size"));

function inferConvolution([x, w, bias]: readonly Value[], attrs: Attributes["conv"], transposed: boolean) {
  const { layout, groups } = attrs;
  const dtype = bias ? sharedDType(x, w, bias) : sharedDType(x, w);
  ensure(x.rank === w.rank && groups > 0, "the weights do not suit the image");
  const kernel = kernelOf(w, layout);
  ensureWindow(x, kernel, attrs);
  const axis = channelAxis(layout, x.rank);
  const sides = [w.shape[0], D.mul(w.shape[axis], groups)];
  const [channels, taken] = transposed ? sides.reverse() : sides;
  const fits =
    D.unify(taken, x.shape[axis]) !== undefined && (typeof w.shape[0] !== "number" || w.shape[0] % groups === 0);
  ensure(fits, () => `weights for ${taken} channels in ${groups} groups meet ${x.shape[axis]} channels`);
  if (bias) unifyShapes(bias.shape, [channels]);
  return { dtype, kernel, channels };
}

/** One matrix product, of each window's elements side by side. */
function convByMatmul(b: Builder, [x, w, bias]: readonly Value[], attrs: Attributes["conv"]): Value {
  const { layout, groups } = attrs;
  const toLast = (value: Value) => b.transpose(value, layoutPerm(layout, "channels_last", x.rank));
  const windows = taps(b, toLast(x), kernelOf(w, layout), { ...attrs, layout: "channels_last" });
  const positions = windows[0].shape.slice(0, -1);
  const rows = b.count(positions);
  const depth = w.shape[channelAxis(layout, x.rank)];
  const columns = b.concat(
    windows.map((tap) => b.reshape(tap, [rows, groups, depth])),
    2,
  );
  const weights = b.reshape(toLast(w), [groups, D.floorDiv(w.shape[0], groups), -1]);
  const product = b.op("matmul", [b.transpose(columns, [1, 0, 2]), weights], { transposeA: false, transposeB: true });
  const y = b.reshape(b.transpose(product, [1, 0, 2]), [...positions, w.shape[0]]);
  return b.transpose(bias ? b.add(y, bias) : y, layoutPerm("channels_last", layout, x.rank));
}

/** Puts stride - 1 zeros after each element along an axis. */
function spread(b: Builder, x: Value, axis: number, stride: number): Value {
  if (stride === 1) return x;
  const rows = b.reshape(x, [b.count(x.shape.slice(0, axis + 1)), 1, b.count(x.shape.slice(axis + 1))]);
  return b.reshape(b.pad(rows, [0, 0, 0], [0, stride - 1, 0]), x.shape.with(axis, D.mul(x.shape[axis], stride)));
}

/** A plain convolution, with the kernel flipped, over the image spread out by zeros. */
function transposedByConv(b: Builder, [x, w, ...bias]: readonly Value[], attrs: Attributes["conv_transpose"]): Value {
  const { layout, groups, strides, dilations, pads, outputPadding } = attrs;
  const axes = spatialAxes(layout, x.rank);
  const kernel = kernelOf(w, layout);
  const margins = kernel.map((size, i) => extentOf(size, dilations[i]) - 1);
  const before = margins.map((margin, i) => margin - pads[i]);
  const after = margins.map((margin, i) => margin - pads[i + axes.length] + outputPadding[i] - (strides[i] - 1));
  let image = x;
  for (const [i, axis] of axes.entries()) image = spread(b, image, axis, strides[i]);
  // Padding that is negative cuts, once the rest is in place.
  const cuts = [...before, ...after].some((amount) => amount < 0);
  const amounts = [...before, ...after].map((amount) => Math.max(amount, 0));
  if (cuts) image = padSpatial(b, image, amounts, layout);
  for (const [i, axis] of axes.entries()) {
    image = b.slice(image, axis, Math.max(-before[i], 0), after[i] < 0 ? after[i] : undefined);
  }
  const channel = channelAxis(layout, x.rank);
  const grouped = b.reshape(b.reverse(w, axes), [groups, -1, ...w.shape.slice(1)]);
  const swapped = b.transpose(
    grouped,
    indices(x.rank + 1)
      .with(1, channel + 1)
      .with(channel + 1, 1),
  );
  const weights = b.reshape(swapped, [-1, ...swapped.shape.slice(2)]);
  const window = { layout, dilations, strides: repeated(1, axes.length), pads: cuts ? amounts.map(() => 0) : amounts };
  return b.op("conv", [image, weights, ...bias], { ...window, groups });
}

/** The strands are the image's axes, the output's channels, and the kernel's axes. */
function convolutionAxes(transposed: boolean): Axes<Attributes["conv"]> {
  return ({ inputs: [x], attrs: { layout, groups } }) => {
    const image = indices(x.rank);
    const spatial = spatialAxes(layout, x.rank);
    const taken = channelAxis(layout, x.rank);
    const given = x.rank;
    const kernel = spatial.map((_, i) => given + 1 + i);
    return {
      roles: [
        ...imageShape<Role>("through", "reduced", repeated("windowed", spatial.length), layout),
        groups === 1 ? "through" : "mixed",
        ...repeated<Role>("reduced", kernel.length),
      ],
      operands: [
        image,
        transposed ? imageShape(taken, given, kernel, layout) : imageShape(given, taken, kernel, layout),
        [given],
      ],
      results: [image.with(taken, given)],
    };
  };
}

const cost = ([, w]: readonly Type[], _: unknown, { shape }: Type) =>
  D.mul(D.product(shape), D.product(w.shape.slice(1)));

export const convolutionOps: Family<keyof Attributes> = {
  conv: {
    operands: ["x", "w", "bias"],
    weights: ["w"],
    axes: convolutionAxes(false),
    cost,
    infer(inputs, attrs) {
      const { dtype, kernel, channels } = inferConvolution(inputs, attrs, false);
      return {
        dtype,
        shape: imageShape(inputs[0].shape[0], channels, windowCounts(inputs[0], kernel, attrs), attrs.layout),
      };
    },
    simplify(b, inputs, attrs) {
      const pads = fixedSamePads(inputs[0], kernelOf(inputs[1], attrs.layout), attrs);
      return pads && b.op("conv", inputs, { ...attrs, pads });
    },
    decompose(b, inputs, attrs) {
      if (isUnpadded(attrs)) return convByMatmul(b, inputs, attrs);
      const [x, w, ...bias] = inputs;
      const pads = padsOf(x, kernelOf(w, attrs.layout), attrs);
      return b.op("conv", [padSpatial(b, x, pads, attrs.layout), w, ...bias], { ...attrs, pads: pads.map(() => 0) });
    },
  },
  conv_transpose: {
    operands: ["x", "w", "bias"],
    weights: ["w"],
    axes: convolutionAxes(true),
    cost,
    infer(inputs, attrs) {
      const { layout, strides, dilations, pads, outputPadding } = attrs;
      const { dtype, kernel, channels } = inferConvolution(inputs, attrs, true);
      ensure(
        outputPadding.length === kernel.length && outputPadding.every((n) => n >= 0),
        "the output padding is invalid",
      );
      const sizes = spatialOf(inputs[0].shape, layout).map((size, i) => {
        const margin = extentOf(kernel[i], dilations[i]) - pads[i] - pads[i + kernel.length] + outputPadding[i];
        return D.add(D.mul(D.sub(size, 1), strides[i]), margin);
      });
      ensure(!sizes.some((size) => D.atMost(size, -1)), "the pads cut more than there is");
      return { dtype, shape: imageShape(inputs[0].shape[0], channels, sizes, layout) };
    },
    decompose: transposedByConv,
  },
};
