import { ensure } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import type { Builder } from "../builder/builder.js";
import { lastRows } from "../features/key-rows.js";
import { takeAlong } from "../strided.js";

/**
 * Looks `x` up in keys [n] with values [n, …]; of equal keys the last counts. `fallback` may be computed, and is
 * broadcast against the result, whose shape is that of `x` and then that of one value.
 */
export function lookUp(b: Builder, x: Value, keys: Tensor, values: Tensor, fallback: Value): Value {
  ensure(keys.shape.length === 1 && values.shape[0] === keys.size, "a table needs one value for each key");
  const rows = lastRows(keys);
  const distinct = (tensor: Tensor) => b.constant(rows.length === keys.size ? tensor : takeAlong(tensor, 0, rows));
  const single = values.shape.length === 1 && fallback.constant?.size === 1;
  if (single) return b.op("lookup", [x, distinct(keys), distinct(values), b.reshape(fallback, [])]);

  const n = rows.length;
  const row = b.op("lookup", [x, distinct(keys), b.constant(Tensor.generate("int64", [n], (i) => i)), b.scalar(n)]);
  const oneRow = [1, ...values.shape.slice(1)];
  const shared = fallback.constant && fallback.rank < values.shape.length;
  const spare = shared ? b.broadcast(fallback, oneRow) : b.zeros(oneRow, values.dtype);
  const found = b.gather(b.concat([distinct(values), spare], 0), row);
  if (shared) return found;
  return b.select(b.unsqueeze(b.less(row, n), indices(found.rank).slice(x.rank)), found, fallback);
}

/** TensorFlow's Bucketize. Its boundaries are float32, and it compares integers as float32 too. */
export function bucketize(b: Builder, x: Value, boundaries: readonly number[]): Value {
  ensure(
    boundaries.every((bound, i) => i === 0 || boundaries[i - 1] <= bound),
    "the boundaries are not sorted",
  );
  const dtype = x.dtype === "float64" ? x.dtype : "float32";
  return b.op("bucketize", [b.cast(x, dtype), b.vector(boundaries.map(Math.fround), dtype)]);
}
