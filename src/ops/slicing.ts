/** Ops that cut, join and pad along axes. */

import * as D from "../graph/dim.js";
import { ensure } from "../graph/errors.js";
import { contents, producedBy, type Value } from "../graph/graph.js";
import { formatShape, indices, permute, type Shape, sameShape, stridesOf, unifyShapes } from "../graph/shape.js";
import { allocate, countOf, Tensor } from "../graph/tensor.js";
import type { Axes } from "./axes/map.js";
import { alongAxes, alongAxis, keepingAxes, perStrand, restating, sortedPlacesIn } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureAxes, ensureSizes, type Family, sharedDType } from "./definition.js";
import { around, copyRun, strided, takeAlong } from "./strided.js";

/** `reflect` leaves out the border element, and `symmetric` repeats it. */
export type PadMode = "constant" | "reflect" | "symmetric" | "edge" | "wrap";

interface Attributes {
  concat: { readonly axis: number };
  split: { readonly axis: number; readonly sizes: readonly number[] };
  /**
   * slice(x, starts, ends), with one bound for each of `axes`. As in Python, negative bounds count from the end and
   * all are clamped. Steps are positive: a backward slice is a `reverse` too.
   */
  slice: { readonly axes: readonly number[]; readonly steps: readonly number[] };
  /** update_slice(x, update, start): `x` with `update` written over it from a scalar `start` along `axis`. It must fit. */
  update_slice: { readonly axis: number };
  reverse: { readonly axes: readonly number[] };
  /** pad(x, pads, fill): `pads` holds each axis's amount before, then each one's after. None is negative. */
  pad: { readonly mode: PadMode };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

/** As a slice's end: the end of the axis. It fits the 32-bit bounds of some formats. */
export const END = 2 ** 31 - 1;

/** A slice bound as a position from 0 to `size`. */
export function clampBound(bound: D.Dim, size: D.Dim): D.Dim {
  if (typeof bound === "number" && Math.abs(bound) >= END) return bound > 0 ? size : 0;
  if (bound === 0 || D.same(bound, size)) return bound;
  const [low, high] = D.bounds(bound);
  if (low >= 0) return D.min(bound, size);
  return high < 0 ? D.max(D.add(size, bound), 0) : D.UNKNOWN;
}

function sliceLength(start: D.Dim, end: D.Dim, step: number, size: D.Dim): D.Dim {
  const stop = clampBound(end, size);
  if (start === 0) return D.ceilDiv(stop, step);
  const first = D.atMost(0, start) ? start : clampBound(start, size);
  return D.ceilDiv(D.max(D.sub(stop, first), 0), step);
}

export function concatTensors(parts: readonly Tensor[], axis: number, shape: readonly number[]): Tensor {
  const [outer, size, inner] = around(shape, axis);
  const to = allocate(parts[0].dtype, countOf(shape));
  let start = 0;
  for (const { data, shape: own } of parts) {
    const run = own[axis] * inner;
    for (let o = 0; o < outer; o++) copyRun(data, o * run, 1, to, o * size * inner + start, run);
    start += run;
  }
  return Tensor.wrap(parts[0].dtype, shape, to);
}

export function span(x: Tensor, axis: number, start: number, length: number): Tensor {
  const strides = stridesOf(x.shape);
  return strided(x, x.shape.with(axis, length), strides, start * strides[axis]);
}

/** Where a padded axis reads at `position`, which counts from the first real element; -1 for the fill. */
function paddedSource(position: number, size: number, mode: PadMode): number {
  const wrapped = (period: number) => ((position % period) + period) % period;
  if (position >= 0 && position < size) return position;
  if (mode === "constant" || size === 0) return -1;
  if (mode === "edge" || size === 1) return position < 0 ? 0 : size - 1;
  if (mode === "wrap") return wrapped(size);
  const last = mode === "reflect" ? 2 * size - 2 : 2 * size - 1;
  const phase = wrapped(mode === "reflect" ? last : last + 1);
  return Math.min(phase, last - phase);
}

/** `paddedSource` in ops, for one axis. */
function padByGather(b: Builder, x: Value, axis: number, before: Value, after: Value, mode: PadMode): Value {
  const size = b.size(x, axis);
  const position = b.sub(b.range(b.add(b.add(before, size), after)), before);
  const wrapped = (period: Value) => b.op("mod", [position, b.max(period, 1)]);
  if (mode === "edge") return b.gather(x, b.min(b.max(position, 0), b.sub(size, 1)), axis);
  if (mode === "wrap") return b.gather(x, wrapped(size), axis);
  const last = b.sub(b.mul(size, 2), mode === "reflect" ? 2 : 1);
  const phase = wrapped(mode === "reflect" ? last : b.add(last, 1));
  return b.gather(x, b.min(phase, b.sub(last, phase)), axis);
}

function padByConcat(b: Builder, x: Value, axis: number, amounts: readonly Value[], fill: Value): Value {
  const [before, after] = amounts.map((amount) =>
    b.full(
      x.shape.map((size, i) => (i === axis ? amount : size)),
      fill,
    ),
  );
  return b.concat([before, x, after], axis);
}

const concatAxes: Axes<Attributes["concat"]> = (call) => {
  const { inputs, attrs } = call;
  return {
    ...keepingAxes(inputs[0], "mixed", [attrs.axis]),
    operands: inputs.map(({ rank }) => indices(rank)),
    rearranging: restating(call, (order) => ({ axis: order.indexOf(attrs.axis) }), inputs.length),
  };
};

const updateAxes: Axes<Attributes["update_slice"]> = ({ inputs: [x], attrs }) => ({
  ...keepingAxes(x, "mixed", [attrs.axis]),
  operands: [indices(x.rank), indices(x.rank)],
});

const reverseAxes: Axes<Attributes["reverse"]> = (call) => ({
  ...keepingAxes(call.inputs[0], "mixed", call.attrs.axes),
  rearranging: restating(call, (order) => ({ axes: sortedPlacesIn(order, call.attrs.axes) })),
});

const isPadded = (pads: Shape, axis: number) => pads[axis] !== 0 || pads[axis + pads.length / 2] !== 0;

const padAxes: Axes<Attributes["pad"]> = ({ inputs: [x, pads], attrs }) => {
  const padded = indices(x.rank).filter((axis) => isPadded(contents(pads), axis));
  return {
    ...keepingAxes(x, "mixed", padded),
    rearranging: {
      subjects: 1,
      build: (b, inputs, order) => b.op("pad", inputs.with(1, perStrand(b, inputs[1], order, 0, 2)), attrs),
    },
  };
};

export const slicingOps: Family<keyof Attributes> = {
  concat: {
    operands: ["...parts"],
    axes: concatAxes,
    moves: true,
    infer(parts, { axis }) {
      const dtype = sharedDType(...parts);
      for (const part of parts) ensureAxes([axis], part.rank);
      const shared = parts
        .map(({ shape }) => shape.with(axis, 0))
        .reduce((x: readonly D.Dim[], y) => [...unifyShapes(x, y)]);
      return { dtype, shape: shared.with(axis, D.sum(parts.map(({ shape }) => shape[axis]))) };
    },
    evaluate: (parts, { axis }, { shape }) => concatTensors(parts, axis, shape),
    simplify(b, parts, { axis }) {
      const filled = parts.filter((part) => part.shape[axis] !== 0);
      if (filled.length <= 1) return filled[0] ?? parts[0];
      if (filled.length < parts.length) return b.concat(filled, axis);
      const split = producedBy(parts[0], "split");
      const rejoins = split?.attrs.axis === axis && split.outputs.length === parts.length;
      return rejoins && split.outputs.every((part, i) => part === parts[i]) ? split.inputs[0] : undefined;
    },
  },
  split: {
    operands: ["x"],
    axes: alongAxis("mixed"),
    moves: true,
    infer([x], { axis, sizes }) {
      ensureAxes([axis], x.rank);
      const fits =
        sizes.length > 0 && sizes.every((size) => size >= 0) && D.unify(x.shape[axis], D.sum(sizes)) !== undefined;
      ensure(fits, () => `axis ${axis} of ${formatShape(x.shape)} does not split into [${sizes}]`);
      return sizes.map((size) => ({ dtype: sharedDType(x), shape: x.shape.with(axis, size) }));
    },
    evaluate([x], { axis, sizes }) {
      let start = 0;
      return sizes.map((size) => {
        start += size;
        return span(x, axis, start - size, size);
      });
    },
    simplify(_, [x], { axis, sizes }) {
      if (sizes.length === 1 && x.shape[axis] === sizes[0]) return x;
      const joined = producedBy(x, "concat");
      const parts = joined?.attrs.axis === axis ? joined.inputs : [];
      const lengths = parts.map((part) => part.shape[axis]);
      return sameShape(lengths, sizes) ? parts : undefined;
    },
    decompose(b, [x], { axis, sizes }) {
      let start = 0;
      return sizes.map((size) => {
        start += size;
        return b.slice(x, axis, start - size, start);
      });
    },
  },
  slice: {
    operands: ["x", "starts", "ends"],
    axes: alongAxes("mixed"),
    moves: true,
    data: ["x"],
    infer([x, starts, ends], { axes, steps }) {
      ensureAxes(axes, x.rank);
      ensureSizes(1, starts, ends);
      const first = contents(starts);
      const last = contents(ends);
      const complete = [first, last, steps].every(({ length }) => length === axes.length);
      ensure(
        complete && steps.every((step) => step > 0),
        "a slice needs a start, an end and a positive step for each axis",
      );
      const shape = x.shape.map((size, axis) => {
        const i = axes.indexOf(axis);
        return i < 0 ? size : sliceLength(first[i], last[i], steps[i], size);
      });
      return { dtype: sharedDType(x), shape };
    },
    evaluate([x, starts], { axes, steps }, { shape }) {
      const strides = stridesOf(x.shape);
      const start = axes.reduce(
        (sum, axis, i) => sum + Number(clampBound(starts.numeric[i], x.shape[axis])) * strides[axis],
        0,
      );
      const stepped = strides.map((stride, axis) => stride * (steps[axes.indexOf(axis)] ?? 1));
      return strided(x, shape, stepped, start);
    },
    simplify(b, [x, starts, ends], { axes, steps }, { shape }) {
      const cutting = indices(axes.length).filter((i) => !D.same(shape[axes[i]], x.shape[axes[i]]));
      if (cutting.length === 0) return x;
      if (cutting.length === axes.length) return undefined;
      const bounds = [starts, ends].map((bound) => b.gather(bound, b.vector(cutting)));
      return b.op("slice", [x, ...bounds], { axes: permute(axes, cutting), steps: permute(steps, cutting) });
    },
    decompose: (b, [x, starts, ends], { axes, steps }) =>
      axes.reduce((part: Value, axis, i) => {
        const size = b.size(x, axis);
        const [start, end] = [starts, ends].map((bounds) => {
          const bound = b.gather(bounds, i);
          return b.select(b.less(bound, 0), b.max(b.add(bound, size), 0), b.min(bound, size));
        });
        return b.gather(part, b.range(start, b.max(start, end), steps[i]), axis);
      }, x),
  },
  update_slice: {
    operands: ["x", "update", "start"],
    axes: updateAxes,
    moves: true,
    data: ["x", "update"],
    infer([x, update, start], { axis }) {
      ensureAxes([axis], Math.min(x.rank, update.rank));
      ensureSizes(0, start);
      unifyShapes(x.shape.with(axis, 0), update.shape.with(axis, 0));
      return { dtype: sharedDType(x, update), shape: x.shape };
    },
    evaluate([x, update, start], { axis }) {
      const first = start.numeric[0];
      const length = update.shape[axis];
      const after = x.shape[axis] - first - length;
      ensure(first >= 0 && after >= 0, () => `${length} elements from ${first} do not fit into ${x.shape[axis]}`);
      return concatTensors([span(x, axis, 0, first), update, span(x, axis, first + length, after)], axis, x.shape);
    },
    simplify: (_, [x, update]) => (sameShape(x.shape, update.shape) ? update : undefined),
    decompose(b, [x, update, start], { axis }) {
      const parts = [b.slice(x, axis, 0, start), update, b.slice(x, axis, b.add(start, b.size(update, axis)))];
      return b.reshape(b.concat(parts, axis), x.shape);
    },
  },
  reverse: {
    operands: ["x"],
    axes: reverseAxes,
    moves: true,
    infer([x], { axes }) {
      ensureAxes(axes, x.rank);
      return { dtype: sharedDType(x), shape: x.shape };
    },
    evaluate: ([x], { axes }) =>
      axes.reduce((y: Tensor, axis) => takeAlong(y, axis, indices(x.shape[axis]).reverse()), x),
    simplify(_, [x], { axes }) {
      if (x.shape.includes(0) || axes.every((axis) => x.shape[axis] === 1)) return x;
      const earlier = producedBy(x, "reverse");
      return earlier && sameShape(earlier.attrs.axes, axes) ? earlier.inputs[0] : undefined;
    },
    decompose: (b, [x], { axes }) =>
      axes.reduce((y: Value, axis) => b.gather(y, b.sub(b.sub(b.size(x, axis), 1), b.range(x.shape[axis])), axis), x),
  },
  pad: {
    operands: ["x", "pads", "fill"],
    axes: padAxes,
    moves: true,
    data: ["x", "fill"],
    infer([x, pads, fill]) {
      ensureSizes(1, pads);
      const amounts = contents(pads);
      const valid =
        amounts.length === 2 * x.rank && amounts.every((n) => typeof n !== "number" || (n >= 0 && D.isKnown(n)));
      ensure(valid && fill.rank === 0, () => `${formatShape(x.shape)} cannot be padded by ${formatShape(amounts)}`);
      return {
        dtype: sharedDType(x, fill),
        shape: x.shape.map((size, i) => D.sum([amounts[i], size, amounts[i + x.rank]])),
      };
    },
    evaluate: ([x, pads, fill], { mode }, { shape }) =>
      shape.reduce((y: Tensor, length, axis) => {
        if (length === x.shape[axis]) return y;
        const before = pads.numeric[axis];
        return takeAlong(
          y,
          axis,
          indices(length).map((i) => paddedSource(i - before, x.shape[axis], mode)),
          fill.data[0],
        );
      }, x),
    simplify: (_, [x, pads]) => (contents(pads).every((amount) => amount === 0) ? x : undefined),
    decompose: (b, [x, pads, fill], { mode }) =>
      indices(x.rank).reduce((y: Value, axis) => {
        if (!isPadded(contents(pads), axis)) return y;
        const before = b.gather(pads, axis);
        const after = b.gather(pads, axis + x.rank);
        return mode === "constant"
          ? padByConcat(b, y, axis, [before, after], fill)
          : padByGather(b, y, axis, before, after, mode);
      }, x),
  },
};
