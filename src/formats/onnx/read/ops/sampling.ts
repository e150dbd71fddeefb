/** Ops that read an image between its pixels, at computed places. */

import * as D from "../../../../graph/dim.js";
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices, isStatic, movingAxis, repeated } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { filledTo } from "../../../../ops/recipes/filling.js";
import { cubicFar, cubicNear } from "../../../../ops/resampling.js";
import type { OnnxNode, Translators } from "../node.js";
import { elementsOf } from "./slicing.js";

/** A pixel that contributes along one axis: its position, as a whole float, and its share. */
interface Tap {
  readonly at: Value;
  readonly weight: Value;
}

const channelsLast = (b: Builder, x: Value) => b.transpose(x, movingAxis(x.rank, 1, x.rank - 1));
const channelsFirst = (b: Builder, x: Value) => b.transpose(x, movingAxis(x.rank, x.rank - 1, 1));
const extent = (b: Builder, x: Value, axis: number) => b.cast(b.size(x, axis), x.dtype);

/** Keys' cubic kernel at these distances, which are not negative. */
export function cubicWeight(b: Builder, distance: Value, a: number): Value {
  const near = cubicNear(b, distance, a);
  const far = cubicFar(b, distance, a);
  return b.select(b.lessEqual(distance, 1), near, b.select(b.less(distance, 2), far, 0));
}

function tapsAround(b: Builder, place: Value, mode: "nearest" | "linear" | "cubic"): Tap[] {
  if (mode === "nearest") return [{ at: b.op("round", [place]), weight: b.scalar(1, place.dtype) }];
  return (mode === "linear" ? [0, 1] : [-1, 0, 1, 2]).map((offset) => {
    const at = b.add(b.floor(place), offset);
    const distance = b.abs(b.sub(place, at));
    return { at, weight: mode === "linear" ? b.sub(1, distance) : cubicWeight(b, distance, -0.75) };
  });
}

const clamped = (b: Builder, at: Value, size: Value) => b.min(b.max(at, 0), b.sub(size, 1));

function zeroOutside(b: Builder, { at, weight }: Tap, size: Value): Tap {
  const inside = clamped(b, at, size);
  return { at: inside, weight: b.select(b.equal(inside, at), weight, 0) };
}

/** The weighted pixels […, C] of each combination of taps, from the images `batch` of x [N, C, …]. */
function weightedPixels(b: Builder, x: Value, batch: Value, taps: readonly (readonly Tap[])[]): Value[] {
  const pixels = b.reshape(channelsLast(b, x), [b.count(x.shape.toSpliced(1, 1)), x.shape[1]]);
  const corners = taps.reduce(
    (outer: Tap[], along, axis) =>
      outer.flatMap((first) =>
        along.map(({ at, weight }) => ({
          at: b.add(b.mul(first.at, b.size(x, axis + 2)), b.cast(at, "int64")),
          weight: b.mul(first.weight, weight),
        })),
      ),
    [{ at: batch, weight: b.scalar(1, x.dtype) }],
  );
  return corners.map(({ at, weight }) => b.mul(b.gather(pixels, at), b.unsqueeze(weight, [-1])));
}

const total = (b: Builder, terms: readonly Value[]) => terms.reduce((sum, term) => b.add(sum, term));

/** Interpolation takes up to 4^axes gathers. */
function spatialRank(x: Value): number {
  ensure(x.rank >= 3 && x.rank <= 5, () => `the input has rank ${x.rank}`);
  return x.rank - 2;
}

/** An image without pixels is sampled as zeros. */
function withSomePixel(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const sizes = x.shape.slice(2);
  const mayBeEmpty = sizes.includes(0) || (!isStatic(sizes) && node.heedsEmpty());
  return mayBeEmpty ? filledTo(b, x, [0, 0, ...sizes.map(() => 1)]) : x;
}

function gridSample(b: Builder, node: OnnxNode): Value {
  const x = withSomePixel(b, node);
  const rank = spatialRank(x);
  const grid = b.cast(node.ranked(1, x.rank), x.dtype);
  const name = node.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic");
  const mode = (
    { linear: "linear", bilinear: "linear", nearest: "nearest", cubic: "cubic", bicubic: "cubic" } as const
  )[name];
  const padding = node.choice("padding_mode", "zeros", "border", "reflection");
  const aligned = node.flag("align_corners");
  const taps = indices(rank).map((axis) => {
    // The grid lists its coordinates from the last axis to the first, each from -1 to 1.
    const size = extent(b, x, axis + 2);
    const shifted = b.add(b.gather(grid, rank - 1 - axis, rank + 1), 1);
    const place = aligned ? b.mul(b.mul(shifted, 0.5), b.sub(size, 1)) : b.mul(b.sub(b.mul(shifted, size), 1), 0.5);
    return tapsAround(b, place, mode).map((tap) => {
      if (padding === "zeros") return zeroOutside(b, tap, size);
      if (padding === "border") return { ...tap, at: clamped(b, tap.at, size) };
      const last = b.sub(b.mul(size, 2), aligned ? 2 : 1);
      const phase = b.op("mod", [tap.at, aligned ? b.max(last, 1) : b.add(last, 1)]);
      return { ...tap, at: b.min(phase, b.sub(last, phase)) };
    });
  });
  const batch = b.unsqueeze(b.range(b.size(x, 0)), indices(rank + 1).slice(1));
  return channelsFirst(b, total(b, weightedPixels(b, x, batch, taps)));
}

function affineGrid(b: Builder, node: OnnxNode): Value {
  const theta = node.ranked(0, 3);
  const aligned = node.flag("align_corners");
  const sizes = elementsOf(b, node.input(1)).slice(2);
  const rank = sizes.length;
  ensure(rank === 2 || rank === 3, "the size is neither [N, C, H, W] nor [N, C, D, H, W]");
  // Column j of theta, as [N, 1, …, 1, rank].
  const column = (j: number) => b.unsqueeze(b.gather(theta, j, 2), indices(rank + 1).slice(1));
  const terms = sizes.map((size, axis) => {
    const steps = b.cast(b.range(size), theta.dtype);
    const count = extent(b, steps, 0);
    const spread = aligned
      ? b.div(b.mul(steps, 2), b.max(b.sub(count, 1), 1))
      : b.div(b.add(b.mul(steps, 2), 1), count);
    return b.mul(b.unsqueeze(b.sub(spread, 1), indices(rank + 2).toSpliced(axis + 1, 1)), column(rank - 1 - axis));
  });
  return total(b, [column(rank), ...terms]);
}

/** Each bin of each region is sampled on a grid. Regions whose own grid is smaller than the largest mask the rest. */
function roiAlign(b: Builder, node: OnnxNode): Value {
  const x = node.ranked(0, 4);
  const images = b.cast(node.ranked(2, 1), "int64");
  const modern = node.opset < 16 ? "output_half_pixel" : "half_pixel";
  const centred =
    node.choice("coordinate_transformation_mode", modern, "half_pixel", "output_half_pixel") === "half_pixel";
  const corners = b.sub(b.mul(node.ranked(1, 2), node.float("spatial_scale", 1)), centred ? 0.5 : 0);
  const ratio = node.int("sampling_ratio", 0);
  const largest = node.choice("mode", "avg", "max") === "max";
  const axes = [node.count("output_height", 1), node.count("output_width", 1)].map((bins, axis) => {
    const [start, end] = [1, 3].map((column) => b.unsqueeze(b.gather(corners, column - axis, 1), [1, 2]));
    const bin = b.div(centred ? b.sub(end, start) : b.max(b.sub(end, start), 1), bins);
    const samples = ratio > 0 ? b.scalar(ratio, x.dtype) : b.op("ceil", [bin]);
    const most = ratio > 0 ? b.scalar(ratio) : b.cast(b.max(b.reduce("max", samples, [0, 1, 2]), 1), "int64");
    const sample = b.cast(b.range(most), x.dtype);
    const binStart = b.add(start, b.mul(b.unsqueeze(b.cast(b.range(bins), x.dtype), [1]), bin));
    const place = b.add(binStart, b.div(b.mul(b.add(sample, 0.5), bin), b.max(samples, 1)));
    // [regions, bins, most] as [regions, bins·most, 1] for the rows, and [regions, 1, bins·most] for the columns.
    const spread = (v: Value) =>
      b.unsqueeze(b.reshape(b.broadcast(v, place.shape), [place.shape[0], b.mul(most, bins)]), [2 - axis]);
    const size = extent(b, x, axis + 2);
    const used = spread(b.less(sample, samples));
    const near = b.and(used, spread(b.and(b.lessEqual(-1, place), b.lessEqual(place, size))));
    const share = b.select(near, largest ? b.scalar(1, x.dtype) : spread(b.div(1, b.max(samples, 1))), 0);
    const taps = tapsAround(b, clamped(b, spread(place), size), "linear");
    return {
      grid: [bins, most],
      used,
      taps: taps.map(({ at, weight }) => ({ at: clamped(b, at, size), weight: b.mul(weight, share) })),
    };
  });
  const terms = weightedPixels(
    b,
    x,
    b.unsqueeze(images, [1, 2]),
    axes.map(({ taps }) => taps),
  );
  // As in ONNX Runtime, the maximum is over the weighted corners, and not over interpolated values.
  const used = b.unsqueeze(b.and(axes[0].used, axes[1].used), [3]);
  const points = largest
    ? b.select(
        used,
        terms.reduce((best, term) => b.max(best, term)),
        -Infinity,
      )
    : total(b, terms);
  const grouped = b.reshape(points, [images.shape[0], ...axes.flatMap(({ grid }) => grid), x.shape[1]]);
  const pooled = b.reduce(largest ? "max" : "sum", grouped, [2, 4]);
  return channelsFirst(b, largest ? b.select(b.equal(pooled, -Infinity), 0, pooled) : pooled);
}

/** Samples the input at each kernel place plus its offset, and multiplies those columns by the weights. */
function deformConv(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const rank = spatialRank(x);
  const w = node.ranked(1, x.rank);
  const offsets = node.ranked(2, x.rank);
  const bias = node.optional(3);
  const mask = node.optional(4);
  node.ignore("kernel_shape");
  const groups = node.count("group", 1);
  const offsetGroups = node.count("offset_group", 1);
  const [strides, dilations] = ["strides", "dilations"].map((name) => node.ints(name) ?? repeated(1, rank));
  const pads = node.ints("pads") ?? repeated(0, rank);
  ensure(Math.min(strides.length, dilations.length, pads.length) >= rank, "an attribute has too few values");
  const kernel = w.shape.slice(2).map((size) => fixedSize(size, "the kernel's size"));
  const [n, channels] = x.shape;
  const outSizes = offsets.shape.slice(2);
  const places = D.product(kernel);
  const images = D.mul(n, offsetGroups);
  const points = b.count(outSizes);
  const depth = D.floorDiv(channels, offsetGroups);

  const shifts = b.reshape(offsets, [images, places, rank, points]);
  const positions = (sizes: readonly D.Dim[], axis: number) =>
    b.op("rem", [b.div(b.range(b.count(sizes)), b.count(sizes.slice(axis + 1))), b.count([sizes[axis]])]);
  const taps = indices(rank).map((axis) => {
    const inKernel = b.unsqueeze(b.mul(positions(kernel, axis), dilations[axis]), [1]);
    const base = b.add(inKernel, b.sub(b.mul(positions(outSizes, axis), strides[axis]), pads[axis]));
    const place = b.add(b.cast(base, x.dtype), b.gather(shifts, axis, 2));
    return tapsAround(b, place, "linear").map((tap) => zeroOutside(b, tap, extent(b, x, axis + 2)));
  });
  const split = b.reshape(x, [images, depth, ...x.shape.slice(2)]);
  const sampled = channelsFirst(b, total(b, weightedPixels(b, split, b.unsqueeze(b.range(images), [1, 2]), taps)));
  const masked = mask ? b.mul(sampled, b.reshape(mask, [images, 1, places, points])) : sampled;
  const columns = b.reshape(masked, [n, groups, D.mul(w.shape[1], places), points]);
  const product = b.matmul(b.reshape(w, [groups, -1, D.mul(w.shape[1], places)]), columns);
  const y = b.reshape(product, [n, w.shape[0], ...outSizes]);
  return bias ? b.add(y, b.reshape(bias, [-1, ...repeated(1, rank)])) : y;
}

/** Each bin is a box of whole pixels, so a mask for its rows and one for its columns pick it. */
function maxRoiPool(b: Builder, node: OnnxNode): Value {
  const x = node.ranked(0, 4);
  const regions = node.ranked(1, 2);
  const bins = node.ints("pooled_shape");
  ensure(bins?.length === 2 && bins.every((count) => count > 0), "pooled_shape needs two sizes");
  const scaled = b.mul(regions, node.float("spatial_scale", 1));
  const corners = b.mul(b.op("sign", [scaled]), b.floor(b.add(b.abs(scaled), 0.5)));
  const pooled = bins.reduce(
    (y, count, axis) => {
      const [start, end] = [2, 4].map((column) => b.unsqueeze(b.gather(corners, column - axis, 1), [1, 2]));
      const width = b.div(b.max(b.add(b.sub(end, start), 1), 1), count);
      const bin = b.unsqueeze(b.cast(b.range(count), x.dtype), [1]);
      const place = b.sub(b.cast(b.range(b.size(x, axis + 2)), x.dtype), start);
      const inside = b.and(
        b.lessEqual(b.floor(b.mul(bin, width)), place),
        b.less(place, b.op("ceil", [b.mul(b.add(bin, 1), width)])),
      );
      // [R, C, pooling, other] becomes [R, C, other, bins].
      const rows = b.unsqueeze(b.transpose(y, [0, 1, 3, 2]), [3]);
      return b.reduce("max", b.select(b.unsqueeze(inside, [1, 2]), rows, -Infinity), [4]);
    },
    b.gather(x, b.cast(b.gather(regions, 0, 1), "int64")),
  );
  return b.select(b.equal(pooled, -Infinity), 0, pooled);
}

export const samplingOps: Translators = {
  AffineGrid: affineGrid,
  DeformConv: deformConv,
  GridSample: gridSample,
  MaxRoiPool: maxRoiPool,
  RoiAlign: roiAlign,
};
