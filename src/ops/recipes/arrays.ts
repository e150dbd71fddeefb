/** Array ops as TensorFlow defines them. TFLite's take the same operands. */
import * as D from "../../graph/dim.js";
import { BYTES, type DType, isInteger } from "../../graph/dtype.js";
import { ensure, refuse } from "../../graph/errors.js";
import { contents, type Value } from "../../graph/graph.js";
import { fixedSize, indices, isStatic, movingAxis, repeated, resolveAxes, resolveAxis } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import type { PadMode } from "../slicing.js";
import { asSizes, beforeAndAfter, eachSize, ensureRank, fixedNumbers } from "./operands.js";

/** With no axes, it drops every axis of size 1. */
export function squeeze(b: Builder, x: Value, axes: readonly number[]): Value {
  if (axes.length > 0) return b.squeeze(x, resolveAxes(axes, x.rank));
  const isUnit = (size: D.Dim) => !D.atMost(2, size) && fixedSize(size, "a size that may be squeezed away") === 1;
  return b.squeeze(
    x,
    indices(x.rank).filter((axis) => isUnit(x.shape[axis])),
  );
}

/** Far more results than any real op has. */
const MAX_PARTS = 1 << 16;

export function partCount(count: number): number {
  ensure(count > 0 && count <= MAX_PARTS, () => `a tensor cannot be cut into ${count} parts`);
  return count;
}

export function unstack(b: Builder, x: Value, axis: number, count: number): Value[] {
  const position = resolveAxis(axis, x.rank);
  if (x.rank === 1 && x.symbolic) return indices(partCount(count)).map((i) => b.gather(x, i));
  return b.split(x, position, repeated(1, partCount(count))).map((part) => b.squeeze(part, [position]));
}

export function splitEvenly(b: Builder, x: Value, axis: number, count: number): readonly Value[] {
  return splitAt(b, x, axis, repeated(b.op("floor_div", [b.size(x, axis), b.scalar(partCount(count))]), count));
}

/** One of `sizes` may be -1, for the rest. */
export function splitBySizes(b: Builder, x: Value, axis: number, sizes: Value): readonly Value[] {
  const given = eachSize(b, sizes);
  const rest = given.reduce((left, size) => b.sub(left, b.max(size, 0)), b.size(x, axis));
  return splitAt(
    b,
    x,
    axis,
    given.map((size) => b.select(b.less(size, 0), rest, size)),
  );
}

function splitAt(b: Builder, x: Value, axis: number, sizes: readonly Value[]): readonly Value[] {
  const known = sizes.map((size) => contents(size)[0]);
  if (isStatic(known)) return b.split(x, axis, known);
  let end = b.scalar(0);
  return sizes.map((size) => {
    const start = end;
    end = b.add(start, size);
    return b.reshape(
      b.slice(x, axis, start, end),
      x.shape.map((own, i) => (i === axis ? size : own)),
    );
  });
}

/** `paddings` is [rank, 2]. */
export function pad(b: Builder, x: Value, paddings: Value, mode: PadMode, fill?: Value): Value {
  const filler = fill ? b.reshape(fill, []) : b.scalar(x.dtype === "string" ? "" : 0, x.dtype);
  return b.op("pad", [x, b.dims(beforeAndAfter(b, paddings, x.rank).flat()), filler], { mode });
}

export const fill = (b: Builder, shape: Value, value: Value): Value =>
  b.broadcast(b.reshape(value, []), asSizes(b, shape));

/** The shape that two shapes broadcast to. */
export function broadcastSizes(b: Builder, first: Value, second: Value): Value {
  const rank = Math.max(contents(first).length, contents(second).length);
  const [x, y] = [first, second].map((shape) =>
    b.dims([...repeated(1, rank - contents(shape).length), ...eachSize(b, shape)]),
  );
  return b.cast(b.select(b.equal(x, 1), y, x), first.dtype);
}

/** The first `batchDims` axes of `x` and of `positions` run together. */
export function gather(b: Builder, x: Value, positions: Value, axis: number, batchDims: number): Value {
  const batch = batchDims < 0 ? batchDims + positions.rank : batchDims;
  ensure(
    batch >= 0 && batch <= Math.min(axis, positions.rank),
    () => `${batchDims} batch axes do not suit axis ${axis}`,
  );
  const picks = asIndices(b, positions);
  if (batch === 0) return b.gather(x, picks, axis);
  const moved = b.transpose(x, movingAxis(x.rank, axis, batch));
  const found = b.op("gather_nd", [moved, b.unsqueeze(picks, [-1])], { batchDims: batch, negative: false });
  // [batch, picked, between, after] to [batch, between, picked, after]
  const axes = indices(found.rank);
  const end = positions.rank + axis - batch;
  const picked = axes.slice(batch, positions.rank);
  const between = axes.slice(positions.rank, end);
  return b.transpose(found, [...axes.slice(0, batch), ...between, ...picked, ...axes.slice(end)]);
}

/** In a dtype that core ops index with, and in which no index wraps. */
export function asIndices(b: Builder, x: Value): Value {
  const isWide = x.dtype === "int64" || x.dtype === "uint64" || x.dtype === "uint32";
  return b.cast(x, isWide ? "int64" : "int32");
}

export function oneHot(b: Builder, [positions, depth, on, off]: readonly Value[], axis: number): Value {
  const hot = b.op("one_hot", [asIndices(b, positions), b.dim(depth), b.reshape(off, []), b.reshape(on, [])]);
  return b.transpose(hot, movingAxis(hot.rank, hot.rank - 1, resolveAxis(axis, hot.rank)));
}

/** Sums the updates into zeros. */
export function scatterIntoZeros(b: Builder, positions: Value, updates: Value, shape: Value): Value {
  if (updates.dtype === "bool") return b.cast(scatterIntoZeros(b, positions, b.cast(updates, "int32"), shape), "bool");
  const zeros = fill(b, shape, b.scalar(0, updates.dtype));
  return b.op("scatter_nd", [zeros, positions, updates], { reduction: "add", negative: false });
}

/** A condition of rank 1 picks whole rows. */
export function selectRows(b: Builder, condition: Value, x: Value, y: Value): Value {
  const rows = condition.rank === 1 ? b.unsqueeze(condition, indices(x.rank).slice(1)) : condition;
  return b.select(rows, x, y);
}

export function extremePosition(b: Builder, op: "arg_max" | "arg_min", x: Value, axis: number, dtype: DType): Value {
  return b.cast(b.op(op, [x.dtype === "bool" ? b.cast(x, "int32") : x], { axis }), dtype);
}

export function topK(b: Builder, x: Value, k: Value, dtype: DType): [Value, Value] {
  const [values, positions] = b.ops("top_k", [x, b.dim(k)], { axis: x.rank - 1, largest: true });
  return [values, b.cast(positions, dtype)];
}

/** Between integers only. The parts of a wider one lie along a last axis, the lowest first. */
export function bitcast(b: Builder, x: Value, to: DType): Value {
  if (x.dtype !== to && !(isInteger(x.dtype) && isInteger(to)))
    refuse(`the bits of ${x.dtype} cannot be read as ${to}`);
  const from = 8 * BYTES[x.dtype];
  const into = 8 * BYTES[to];
  if (from === into) return b.cast(x, to);
  if (from > into) {
    const counts = b.vector(
      indices(from / into).map((i) => i * into),
      x.dtype,
    );
    return b.cast(b.op("shift_right", [b.unsqueeze(x, [-1]), counts]), to);
  }
  const unsigned = b.mod(b.cast(x, to), 2 ** from);
  return b
    .split(unsigned, -1, repeated(1, into / from))
    .map((part, i) => b.op("shift_left", [b.squeeze(part, [-1]), b.scalar(i * from, to)]))
    .reduce((low, high) => b.add(low, high));
}

/** Many short rows, such as the terms of a linear model, are stacked: one node, which also shows their shapes to be equal. */
export function sumAll(b: Builder, terms: readonly Value[]): Value {
  const [{ rank, shape }] = terms;
  const short = rank <= 2 && D.atMost(shape.at(-1) ?? 1, 1024);
  return short && terms.length >= 4 ? b.sum(b.stack(terms, 0), [0]) : terms.reduce((sum, term) => b.add(sum, term));
}

/** `count` draws from each row of logits: the best class after Gumbel noise has the softmax's distribution. */
export function sampleClasses(b: Builder, logits: Value, count: Value, dtype: DType): Value {
  ensureRank(logits, 2);
  const [batch, classes] = logits.shape;
  const unit = b.op("random_uniform", [b.dims([batch, b.dim(count), classes])], { dtype: logits.dtype });
  return extremePosition(b, "arg_max", b.sub(b.unsqueeze(logits, [1]), b.log(b.neg(b.log(unit)))), 2, dtype);
}

/** The positions of the elements that are not zero. */
export const where = (b: Builder, x: Value): Value => b.op("non_zero", [b.cast(x, "bool")]);

export function transpose(b: Builder, x: Value, perm: Value): Value {
  return b.transpose(
    x,
    fixedNumbers(perm, "the order of the axes").map((axis) => resolveAxis(axis, x.rank)),
  );
}

/** The count is clamped to the number of bits less one. */
export function shift(b: Builder, op: "shift_left" | "shift_right", x: Value, count: Value): Value {
  return b.op(op, [x, b.min(b.max(count, 0), 8 * BYTES[x.dtype] - 1)]);
}

/** The distinct elements of a vector in order of appearance, where each element is among them, and how often each comes. */
export function unique(b: Builder, x: Value, dtype: DType): Value[] {
  if (x.rank !== 1) refuse("only the distinct elements of a vector are supported");
  const [values, places, counts] = b.ops("unique", [x]);
  return [values, b.cast(places, dtype), b.cast(counts, dtype)];
}

/** Where a vector of booleans is true. */
export const truePositions = (b: Builder, mask: Value): Value => b.squeeze(b.op("non_zero", [mask]), [1]);
