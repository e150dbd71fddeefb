/** TensorFlow's ops on ragged tensors. */
import * as D from "../../../../graph/dim.js";
import { isFloat } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import { contents, type Value } from "../../../../graph/graph.js";
import { broadcastShapes, indices } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { asSizes, eachSize } from "../../../../ops/recipes/operands.js";
import { lengthsOf, longestOf, placesOf, splitsOf, tally } from "../../../../ops/recipes/ragged.js";
import type { OpTable, OpTranslator } from "./table.js";

/** A dense tensor's axes after the first, as ragged ones whose rows happen to be equal. */
const evenSplits = (b: Builder, x: Value) =>
  indices(x.rank)
    .slice(1)
    .map((axis) => b.mul(b.range(D.add(D.product(x.shape.slice(0, axis)), 1)), b.size(x, axis)));

const range: OpTranslator = ({ b, attrs }, ...given) => {
  ensure(given.length === 3, "a range takes starts, limits and steps");
  const shape = broadcastShapes([1], ...given.map((bound) => bound.shape));
  const [starts, limits, steps] = given.map((bound) => b.broadcast(bound, shape));
  const back = isFloat(starts.dtype)
    ? b.floor(b.div(b.sub(starts, limits), steps))
    : b.floorDiv(b.sub(starts, limits), steps);
  const splits = splitsOf(b, b.max(b.neg(b.cast(back, "int64")), 0));
  const [rows, places] = placesOf(b, splits);
  return {
    rt_nested_splits: b.cast(splits, attrs.dtype("Tsplits", "int64")),
    rt_dense_values: b.add(b.gather(starts, rows), b.mul(b.cast(places, starts.dtype), b.gather(steps, rows))),
  };
};

/** The splits of each ragged axis, then the values, then the rows to take. */
const gather: OpTranslator = ({ b }, ...operands) => {
  ensure(operands.length >= 3, "an operand is missing");
  const [values, wanted] = operands.slice(-2);
  const nested = evenSplits(b, wanted);
  let taken = asSizes(b, wanted);
  for (const splits of operands.slice(0, -2).map((level) => asSizes(b, level))) {
    const own = splitsOf(b, b.gather(lengthsOf(b, splits), taken));
    const [rows, places] = placesOf(b, own);
    taken = b.add(b.gather(b.gather(splits, taken), rows), places);
    nested.push(own);
  }
  return {
    output_nested_splits: nested.map((splits) => b.cast(splits, operands[0].dtype)),
    output_dense_values: b.gather(values, taken),
  };
};

const toSparse: OpTranslator = ({ b }, ...operands) => {
  ensure(operands.length >= 2, "an operand is missing");
  const values = operands[operands.length - 1];
  const outer = operands.slice(0, -1).map((level) => asSizes(b, level));
  const rowCount = b.sub(b.size(outer[0], 0), 1);
  const positions = [...outer, ...evenSplits(b, values)].reduce(
    (parents, splits) => {
      const [rows, places] = placesOf(b, splits);
      return b.concat([b.gather(parents, rows), b.unsqueeze(places, [1])], 1);
    },
    b.unsqueeze(b.range(rowCount), [1]),
  );
  return {
    sparse_indices: positions,
    sparse_values: b.reshape(values, [-1]),
    sparse_dense_shape: b.dims([rowCount, ...outer.map((splits) => longestOf(b, splits)), ...values.shape.slice(1)]),
  };
};

/** Each ragged axis comes as its splits, or as the row of each value after the number of rows. */
function nestedSplits(b: Builder, kinds: readonly string[], partitions: readonly Value[]): Value[] {
  const nested: Value[] = [];
  for (const [i, partition] of partitions.entries()) {
    if (kinds[i] === "ROW_SPLITS") nested.push(asSizes(b, partition));
    else if (kinds[i] === "VALUE_ROWIDS") {
      const count = nested.length > 0 ? b.gather(nested[nested.length - 1], -1) : b.dim(partitions[0]);
      nested.push(splitsOf(b, tally(b, partition, count)));
    } else if (kinds[i] !== "FIRST_DIM_SIZE") refuse(`rows that are given as ${kinds[i]} are not supported`);
  }
  ensure(nested.length > 0, "there is no ragged axis");
  return nested;
}

/** Cuts or fills the rows to `shape`, where a size of -1 is that of the longest row. A scalar stands for all -1. */
const toTensor: OpTranslator = ({ b, attrs }, shape, values, fill, ...partitions) => {
  const nested = nestedSplits(b, attrs.strings("row_partition_types"), partitions);
  const wanted = shape.rank === 0 ? [] : eachSize(b, shape, nested.length + values.rank);
  const resized = wanted
    .slice(nested.length + 1)
    .some((size, i) => contents(size)[0] !== -1 && !D.same(contents(size)[0], values.shape[i + 1]));
  if (resized) refuse("the values of a ragged tensor cannot be resized");
  const positions = (axis: number, natural: Value) =>
    b.range(wanted[axis] ? b.select(b.less(wanted[axis], 0), natural, wanted[axis]) : natural);
  const rowCount = b.sub(b.size(nested[0], 0), 1);
  // What lies outside reads the row behind the last, which is empty, and in the end the fill behind the values.
  let taken = b.min(positions(0, rowCount), rowCount);
  for (const [i, splits] of nested.entries()) {
    const [starts, lengths] = [splits, b.pad(lengthsOf(b, splits), [0], [1])].map((x) =>
      b.unsqueeze(b.gather(x, taken), [-1]),
    );
    const places = positions(i + 1, longestOf(b, splits));
    taken = b.select(b.less(places, lengths), b.add(starts, places), b.gather(splits, -1));
  }
  return b.gather(b.concat([values, b.broadcast(fill, [1, ...values.shape.slice(1)])], 0), taken);
};

export const raggedOps: OpTable = {
  RaggedRange: range,
  RaggedGather: gather,
  RaggedTensorToSparse: toSparse,
  RaggedTensorToTensor: toTensor,
};
