/**
 * Ops that read and write at computed positions. Indices are int32 or int64, and have to be in range.
 * With `negative` they may count from the end.
 */

import * as D from "../graph/dim.js";
import { extremes } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import { type NoAttributes, producedBy, type Value } from "../graph/graph.js";
import { fixedSize, indices, invert, type Shape, stridesOf, unifyShapes } from "../graph/shape.js";
import { allocate, countOf, type Element, Tensor } from "../graph/tensor.js";
import {
  gatherAxes,
  gatherElementsAxes,
  gatherNdAxes,
  oneHotAxes,
  reverseSequenceAxes,
  scatterElementsAxes,
  scatterNdAxes,
} from "./axes/indexing.js";
import { UNMAPPED } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureAxes, ensureIndices, ensureSizes, type Family, sharedDType } from "./definition.js";
import { checkedIndex, positionOf, takeAlong } from "./strided.js";

/** How an update meets the element that is there. With `replace`, positions should not repeat. */
export type Reduction = "replace" | "add" | "mul" | "max" | "min";

interface Attributes {
  /** gather(x, indices): the indices' shape takes the place of `axis`. */
  gather: { readonly axis: number; readonly negative: boolean };
  /** gather_elements(x, indices): the result has the indices' shape, and y[i, j] = x[i, indices[i, j]] for axis 1. */
  gather_elements: { readonly axis: number; readonly negative: boolean };
  /** gather_nd(x, indices): the last axis of `indices` holds positions in the axes of `x` after the shared batch axes. */
  gather_nd: { readonly batchDims: number; readonly negative: boolean };
  /** scatter_nd(x, indices, updates) and scatter_elements(x, indices, updates) write where those gathers read. */
  scatter_nd: { readonly reduction: Reduction; readonly negative: boolean };
  scatter_elements: { readonly axis: number; readonly reduction: Reduction; readonly negative: boolean };
  /** one_hot(indices, depth, off, on), on a new last axis. An index outside [0, depth) gives all `off`. */
  one_hot: NoAttributes;
  /** The positions of the true elements, in row-major order: int64 [count, rank]. */
  non_zero: NoAttributes;
  /** reverse_sequence(x, lengths): reverses the first lengths[b] steps of each batch entry. */
  reverse_sequence: { readonly batchAxis: number; readonly timeAxis: number };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

/** Indices that may count from the end of axes with these sizes, as ones that do not. */
function fromStart(b: Builder, positions: Value, sizes: Value): Value {
  return b.select(b.less(positions, 0), b.add(positions, b.cast(sizes, positions.dtype)), positions);
}

function neverNegative(positions: Value): boolean {
  const known = positions.constant?.numbers() ?? positions.symbolic;
  return known
    ? known.every((position) => D.atMost(0, position))
    : !!producedBy(positions, "arg_max", "arg_min", "non_zero");
}

/** 0, 1, … along `axis` of a tensor of this rank, with size 1 elsewhere. */
function positionsAlong(b: Builder, size: D.Dim, axis: number, rank: number): Value {
  return b.unsqueeze(b.range(size), indices(rank).toSpliced(axis, 1));
}

/** Row-major offsets into `shape`, from a position for each axis. */
function offsetsIn(b: Builder, shape: Shape, positions: readonly Value[]): Value {
  const terms = positions.map((position, axis) => b.mul(b.cast(position, "int64"), b.count(shape.slice(axis + 1))));
  return terms.reduce((sum, term) => b.add(sum, term), b.scalar(0));
}

function elementOffsets(b: Builder, x: Value, positions: Value, axis: number, negative: boolean): Value {
  const along = negative ? fromStart(b, positions, b.size(x, axis)) : positions;
  return offsetsIn(
    b,
    x.shape,
    positions.shape.map((size, i) => (i === axis ? along : positionsAlong(b, size, i, x.rank))),
  );
}

const depthOf = (positions: Value) => fixedSize(positions.shape[positions.rank - 1], "the number of indexed axes");

/** Offsets into the axes of `x` that `positions` and the batch axes cover, with the shape positions.shape[:-1]. */
function rowOffsets(b: Builder, x: Value, positions: Value, batchDims: number, negative: boolean): Value {
  const depth = depthOf(positions);
  const covered = x.shape.slice(0, batchDims + depth);
  const whole = negative ? fromStart(b, positions, b.dims(covered.slice(batchDims))) : positions;
  const batch = indices(batchDims).map((axis) => positionsAlong(b, positions.shape[axis], axis, positions.rank - 1));
  const offsets = offsetsIn(b, covered, [...batch, ...indices(depth).map((i) => b.gather(whole, i, -1))]);
  return depth ? offsets : b.broadcast(offsets, positions.shape.slice(0, -1));
}

function evaluateElementOffsets(x: Tensor, positions: Tensor, axis: number, negative: boolean): number[] {
  const strides = stridesOf(x.shape);
  return positions.numbers().map((index, i) => {
    const position = positionOf(i, positions.shape).with(axis, checkedIndex(index, x.shape[axis], negative));
    return position.reduce((sum, p, k) => sum + p * strides[k], 0);
  });
}

/** The offset in `x` of each element that gather_nd reads. */
function evaluateRowOffsets(x: Tensor, positions: Tensor, batchDims: number, negative: boolean): number[] {
  const depth = positions.shape[positions.shape.length - 1];
  const values = positions.numeric;
  const strides = stridesOf(x.shape);
  const inner = indices(countOf(x.shape.slice(batchDims + depth)));
  const perBatch = countOf(positions.shape.slice(batchDims, -1));
  return indices(countOf(positions.shape.slice(0, -1))).flatMap((row) => {
    let offset = Math.floor(row / perBatch) * countOf(x.shape.slice(batchDims));
    for (let k = 0, axis = batchDims; k < depth; k++, axis++) {
      offset += checkedIndex(values[row * depth + k], x.shape[axis], negative) * strides[axis];
    }
    return inner.map((k) => offset + k);
  });
}

const REDUCE: Record<Reduction, (old: number, update: number) => number> = {
  replace: (_, update) => update,
  add: (old, update) => old + update,
  mul: (old, update) => old * update,
  max: (old, update) => (update > old ? update : old),
  min: (old, update) => (update < old ? update : old),
};

function scatter(x: Tensor, offsets: readonly number[], updates: Tensor, reduction: Reduction): Tensor {
  const to = allocate(x.dtype, x.size);
  for (let i = 0; i < x.size; i++) to[i] = x.data[i];
  // The operators serve bigints as they do numbers.
  const reduce = REDUCE[reduction] as (old: Element, update: Element) => Element;
  for (const [i, offset] of offsets.entries()) to[offset] = reduce(to[offset], updates.data[i]);
  return Tensor.wrap(x.dtype, x.shape, to);
}

/** Compares every row with every update: quadratic, but it needs nothing beyond elementwise ops and reductions. */
function scatterByComparing(
  b: Builder,
  [x, positions, updates]: readonly Value[],
  attrs: Attributes["scatter_nd"],
): Value {
  const depth = depthOf(positions);
  const [rows, width] = [x.shape.slice(0, depth), x.shape.slice(depth)].map((part) => b.count(part));
  const count = b.count(positions.shape.slice(0, -1));
  const old = b.reshape(x, [rows, width]);
  const changes = b.reshape(updates, [count, width]);
  const targets = b.reshape(rowOffsets(b, x, positions, 0, attrs.negative), [count, 1]);
  const hits = b.equal(targets, b.range(rows));
  if (attrs.reduction === "replace") {
    // Row r takes update last[r], or keeps its own value, which stands behind the updates.
    const numbers = b.select(hits, b.unsqueeze(b.range(count), [1]), -1);
    const last = b.reduce("max", b.pad(numbers, [1, 0], [0, 0], -1), [0]);
    const source = b.select(b.less(last, 0), b.add(b.range(rows), count), last);
    return b.reshape(b.gather(b.concat([changes, old], 0), source), x.shape);
  }
  const [low, high] = extremes(x.dtype);
  const [kind, identity] = ({ add: ["sum", 0], mul: ["prod", 1], max: ["max", low], min: ["min", high] } as const)[
    attrs.reduction
  ];
  const spread = b.select(b.unsqueeze(hits, [2]), b.unsqueeze(changes, [1]), identity);
  return b.reshape(b.reduce(kind, b.concat([b.unsqueeze(old, [0]), spread], 0), [0]), x.shape);
}

function gatheredShape(x: Value, positions: Value, batchDims: number): Shape {
  ensureIndices(positions);
  ensure(
    batchDims >= 0 && positions.rank > batchDims && batchDims + depthOf(positions) <= x.rank,
    "indices are too deep",
  );
  const batch = unifyShapes(x.shape.slice(0, batchDims), positions.shape.slice(0, batchDims));
  return [...batch, ...positions.shape.slice(batchDims, -1), ...x.shape.slice(batchDims + depthOf(positions))];
}

function ensureElementIndices(x: Value, positions: Value, axis: number): void {
  ensureIndices(positions);
  ensureAxes([axis], x.rank);
  ensure(positions.rank === x.rank, () => `indices of rank ${positions.rank} do not suit rank ${x.rank}`);
}

/** Takes a transpose after the gather, where the tensor is smaller or the transpose cancels. */
function gatherBeforeTranspose(b: Builder, x: Value, position: Value, { axis, negative }: Attributes["gather"]) {
  const earlier = position.rank === 0 && position.constant ? producedBy(x, "transpose") : undefined;
  if (!earlier) return undefined;
  const { perm } = earlier.attrs;
  const rest = perm.toSpliced(axis, 1).map((from) => (from > perm[axis] ? from - 1 : from));
  return b.transpose(b.op("gather", [earlier.inputs[0], position], { axis: perm[axis], negative }), rest);
}

export const indexingOps: Family<keyof Attributes> = {
  gather: {
    operands: ["x", "indices"],
    weights: ["x"],
    axes: gatherAxes,
    moves: true,
    data: ["x"],
    infer([x, positions], { axis }) {
      ensureIndices(positions);
      ensureAxes([axis], x.rank);
      return { dtype: sharedDType(x), shape: x.shape.toSpliced(axis, 1, ...positions.shape) };
    },
    evaluate([x, positions], { axis, negative }, { shape }) {
      const picks = positions.numbers().map((index) => checkedIndex(index, x.shape[axis], negative));
      return takeAlong(x, axis, picks).reshape(shape);
    },
    simplify(b, [x, positions], attrs) {
      const { axis, negative } = attrs;
      const size = x.shape[axis];
      if (negative && neverNegative(positions)) return b.gather(x, positions, axis);
      if (negative && positions.constant && typeof size === "number") {
        return b.gather(x, fromStart(b, positions, b.scalar(size)), axis);
      }
      if (!positions.constant || positions.rank > 1) return undefined;
      const picks = positions.constant.numbers();
      if (picks.length === size && picks.every((pick, i) => pick === i))
        return positions.rank ? x : b.squeeze(x, [axis]);
      const stacked = positions.rank === 0 ? producedBy(x, "concat") : undefined;
      if (stacked?.attrs.axis === axis && stacked.inputs.every((part) => part.shape[axis] === 1)) {
        const part = stacked.inputs[picks[0]];
        return part && b.squeeze(part, [axis]);
      }
      return gatherBeforeTranspose(b, x, positions, attrs);
    },
    decompose: (b, [x, positions], { axis, negative }) =>
      negative ? b.gather(x, fromStart(b, positions, b.size(x, axis)), axis) : undefined,
  },
  gather_elements: {
    operands: ["x", "indices"],
    axes: gatherElementsAxes,
    moves: true,
    data: ["x"],
    infer([x, positions], { axis }) {
      ensureElementIndices(x, positions, axis);
      return { dtype: sharedDType(x), shape: positions.shape };
    },
    evaluate: ([x, positions], { axis, negative }, { shape }) =>
      takeAlong(x.reshape([x.size]), 0, evaluateElementOffsets(x, positions, axis, negative)).reshape(shape),
    decompose: (b, [x, positions], { axis, negative }) =>
      b.gather(b.reshape(x, [-1]), elementOffsets(b, x, positions, axis, negative)),
  },
  gather_nd: {
    operands: ["x", "indices"],
    axes: gatherNdAxes,
    moves: true,
    data: ["x"],
    infer: ([x, positions], { batchDims }) => ({
      dtype: sharedDType(x),
      shape: gatheredShape(x, positions, batchDims),
    }),
    evaluate: ([x, positions], { batchDims, negative }, { shape }) =>
      takeAlong(x.reshape([x.size]), 0, evaluateRowOffsets(x, positions, batchDims, negative)).reshape(shape),
    decompose(b, [x, positions], { batchDims, negative }) {
      const covered = batchDims + depthOf(positions);
      const rows = b.reshape(x, [b.count(x.shape.slice(0, covered)), ...x.shape.slice(covered)]);
      return b.gather(rows, rowOffsets(b, x, positions, batchDims, negative));
    },
  },
  scatter_nd: {
    operands: ["x", "indices", "updates"],
    axes: scatterNdAxes,
    data: ["x", "updates"],
    infer([x, positions, updates]) {
      unifyShapes(gatheredShape(x, positions, 0), updates.shape);
      return { dtype: sharedDType(x, updates), shape: x.shape };
    },
    evaluate: ([x, positions, updates], { reduction, negative }) =>
      scatter(x, evaluateRowOffsets(x, positions, 0, negative), updates, reduction),
    decompose(b, inputs, attrs) {
      if (!attrs.negative) return scatterByComparing(b, inputs, attrs);
      const [x, positions, updates] = inputs;
      const whole = fromStart(b, positions, b.dims(x.shape.slice(0, depthOf(positions))));
      return b.op("scatter_nd", [x, whole, updates], { ...attrs, negative: false });
    },
  },
  scatter_elements: {
    operands: ["x", "indices", "updates"],
    axes: scatterElementsAxes,
    data: ["x", "updates"],
    infer([x, positions, updates], { axis }) {
      ensureElementIndices(x, positions, axis);
      unifyShapes(positions.shape, updates.shape);
      return { dtype: sharedDType(x, updates), shape: x.shape };
    },
    evaluate: ([x, positions, updates], { axis, reduction, negative }) =>
      scatter(x, evaluateElementOffsets(x, positions, axis, negative), updates, reduction),
    decompose(b, [x, positions, updates], { axis, reduction, negative }) {
      const offsets = b.reshape(elementOffsets(b, x, positions, axis, negative), [-1, 1]);
      const flat = b.op("scatter_nd", [b.reshape(x, [-1]), offsets, b.reshape(updates, [-1])], {
        reduction,
        negative: false,
      });
      return b.reshape(flat, x.shape);
    },
  },
  one_hot: {
    operands: ["indices", "depth", "off", "on"],
    axes: oneHotAxes,
    picks: true,
    data: ["off", "on"],
    infer([positions, depth, off, on]) {
      ensureIndices(positions);
      ensureSizes(0, depth);
      ensure(off.rank === 0 && on.rank === 0, "the off and on values have to be scalars");
      const size = depth.constant?.numeric[0] ?? depth.symbolic?.[0] ?? D.UNKNOWN;
      ensure(typeof size !== "number" || size >= 0, "a depth is negative");
      return { dtype: sharedDType(off, on), shape: [...positions.shape, size] };
    },
    decompose: (b, [positions, depth, off, on]) =>
      b.select(b.equal(b.unsqueeze(positions, [-1]), b.cast(b.range(depth), positions.dtype)), on, off),
  },
  non_zero: {
    operands: ["x"],
    axes: UNMAPPED,
    infer([x]) {
      ensure(x.dtype === "bool", () => `a condition is ${x.dtype}`);
      return { dtype: "int64", shape: [D.UNKNOWN, x.rank] };
    },
    decompose: (b, [x]) => (x.rank === 0 ? b.slice(b.op("non_zero", [b.unsqueeze(x, [0])]), 1, 1) : undefined),
    evaluate([x]) {
      const found = indices(x.size).filter((i) => x.data[i]);
      return Tensor.of(
        "int64",
        [found.length, x.shape.length],
        found.flatMap((i) => positionOf(i, x.shape)),
      );
    },
  },
  reverse_sequence: {
    operands: ["x", "lengths"],
    axes: reverseSequenceAxes,
    moves: true,
    data: ["x"],
    infer([x, lengths], { batchAxis, timeAxis }) {
      ensureIndices(lengths);
      ensureAxes([batchAxis, timeAxis], x.rank);
      unifyShapes(lengths.shape, [x.shape[batchAxis]]);
      return { dtype: sharedDType(x), shape: x.shape };
    },
    decompose(b, [x, lengths], { batchAxis, timeAxis }) {
      const perm = [batchAxis, timeAxis, ...indices(x.rank).filter((axis) => axis !== batchAxis && axis !== timeAxis)];
      const step = b.range(x.shape[timeAxis]);
      const length = b.unsqueeze(b.cast(lengths, "int64"), [1]);
      const source = b.unsqueeze(b.select(b.less(step, length), b.sub(b.sub(length, 1), step), step), [2]);
      const reversed = b.op("gather_nd", [b.transpose(x, perm), source], { batchDims: 1, negative: false });
      return b.transpose(reversed, invert(perm));
    },
  },
};
