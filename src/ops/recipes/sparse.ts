/** Sparse tensors and segments, in terms of scatters. */

import { extremes, isFloat } from "../../graph/dtype.js";
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import type { Reduction } from "../indexing.js";
import { largestFinite } from "./special.js";

/** `indices` is [n, rank], or [n] or a scalar for a vector. `values` is [n] or a scalar. */
export function sparseToDense(b: Builder, indices: Value, shape: Value, values: Value, fill: Value): Value {
  const positions = indices.rank === 2 ? indices : b.reshape(indices, [-1, 1]);
  const updates = values.rank === 0 ? b.broadcast(values, [positions.shape[0]]) : values;
  const dense = b.broadcast(b.reshape(fill, []), b.cast(shape, "int64"));
  return b.op("scatter_nd", [dense, positions, updates], { reduction: "replace", negative: false });
}

/** What TensorFlow's unsorted segment ops start from: for `max` and `min`, the farthest finite value. */
function identityOf(b: Builder, reduction: Reduction, { dtype }: Value): Value {
  if (reduction !== "max" && reduction !== "min") return b.scalar(Number(reduction === "mul"), dtype);
  const largest = largestFinite(dtype);
  const [low, high] = isFloat(dtype) ? [-largest, largest] : extremes(dtype);
  return b.scalar(reduction === "max" ? low : high, dtype);
}

/** Combines the parts of `data` that have equal `ids` into `count` rows. Parts with a negative id are dropped. */
export function unsortedSegments(b: Builder, reduction: Reduction, data: Value, ids: Value, count: Value): Value {
  const rows = b.reshape(b.cast(count, "int64"), []);
  const tail = data.shape.slice(ids.rank);
  const flat = b.reshape(b.cast(ids, "int64"), [b.count(ids.shape), 1]);
  const operands = [
    b.full([b.add(rows, 1), ...tail], identityOf(b, reduction, data)),
    b.select(b.less(flat, 0), rows, flat),
    b.reshape(data, [flat.shape[0], ...tail]),
  ];
  return b.slice(b.op("scatter_nd", operands, { reduction, negative: false }), 0, 0, rows);
}

/** One more than the highest of the ids [n], and 0 if there are none. */
export function segmentCount(b: Builder, ids: Value): Value {
  return b.add(b.reduce("max", b.concat([b.vector([-1]), b.cast(ids, "int64")], 0), [0]), 1);
}
