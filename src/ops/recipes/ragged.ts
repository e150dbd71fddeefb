/** A ragged tensor is its flat values and, for each ragged axis, the `splits` at which its rows begin and the last one ends. */
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import { unsortedSegments } from "./sparse.js";

const runningSum = (b: Builder, x: Value) => b.op("cum_sum", [x], { axis: 0, exclusive: false, reverse: false });

export const splitsOf = (b: Builder, lengths: Value) => b.pad(runningSum(b, lengths), [1], [0]);

export const lengthsOf = (b: Builder, splits: Value) => b.sub(b.slice(splits, 0, 1), b.slice(splits, 0, 0, -1));

export const longestOf = (b: Builder, splits: Value) => b.reduce("max", b.pad(lengthsOf(b, splits), [1], [0]), [0]);

/** How often each number below `count` is among `ids`. */
export const tally = (b: Builder, ids: Value, count: Value) =>
  unsortedSegments(b, "add", b.full(ids.shape, 1, "int64"), ids, count);

/** The row of each value, and its place in that row. */
export function placesOf(b: Builder, splits: Value): [Value, Value] {
  const count = b.gather(splits, -1);
  const rows = b.slice(runningSum(b, tally(b, b.slice(splits, 0, 1), b.add(count, 1))), 0, 0, -1);
  return [rows, b.sub(b.range(rows.shape[0]), b.gather(splits, rows))];
}

/** Ragged rows, and the matrix that holds them with padding behind each. */
export interface Ragged {
  readonly values: Value;
  readonly splits: Value;
}

export interface Padded {
  readonly rows: Value;
  readonly counts: Value;
}

/** Where the rows have their values. */
export const presenceIn = (b: Builder, { rows, counts }: Padded): Value =>
  b.less(b.range(rows.shape[1]), b.unsqueeze(counts, [1]));

/** The elements of a matrix where `mask` is true, row by row. */
export function raggedWhere(b: Builder, rows: Value, mask: Value): Ragged {
  const values = b.op("gather_nd", [rows, b.op("non_zero", [mask])], { batchDims: 0, negative: false });
  return { values, splits: splitsOf(b, b.sum(b.cast(mask, "int64"), [1])) };
}

export const toRagged = (b: Builder, padded: Padded): Ragged => raggedWhere(b, padded.rows, presenceIn(b, padded));

/** The padding is zeros, or empty texts. */
export function toPadded(b: Builder, { values, splits }: Ragged): Padded {
  const counts = lengthsOf(b, splits);
  const places = b.range(longestOf(b, splits));
  const offsets = b.add(b.unsqueeze(b.slice(splits, 0, 0, -1), [1]), places);
  const taken = b.select(b.less(places, b.unsqueeze(counts, [1])), offsets, b.size(values, 0));
  return { rows: b.gather(b.concat([values, b.zeros([1], values.dtype)], 0), taken), counts };
}
