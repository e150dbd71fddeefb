import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices, repeated } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Reduction } from "../../../../ops/indexing.js";
import * as arrays from "../../../../ops/recipes/arrays.js";
import { truePositions } from "../../../../ops/recipes/arrays.js";
import { asSizes, eachSize, ensureLeastRank, ensureRank, fixedAxis } from "../../../../ops/recipes/operands.js";
import { gatherFromShards } from "../features/shards.js";
import { alike, type OpNode, type OpTable, type OpTranslator } from "./table.js";

const scattered = (b: Builder, reduction: Reduction, x: Value, positions: Value, updates: Value) =>
  b.op("scatter_nd", [x, arrays.asIndices(b, positions), updates], { reduction, negative: false });

const ignoresBadIndices = ({ attrs }: OpNode) =>
  attrs.choice("bad_indices_policy", "", "DEFAULT", "ERROR", "IGNORE") === "IGNORE";

/**
 * `x` with one more row, of zeros, and `positions` [..., depth] with each one that lies outside `x` moved into that row.
 * Reading there gives zeros, and what is written there can be cut off.
 */
function withSpareRow(b: Builder, x: Value, positions: Value): [Value, Value] {
  ensureLeastRank(positions, 1);
  const depth = fixedSize(positions.shape[positions.rank - 1], "the length of an index");
  ensure(depth > 0 && depth <= x.rank, () => `an index of length ${depth} does not suit rank ${x.rank}`);
  const sizes = b.cast(b.dims(x.shape.slice(0, depth)), positions.dtype);
  const inside = b.reduce("all", b.and(b.lessEqual(0, positions), b.less(positions, sizes)), [-1], true);
  const spare = b.cast(b.dims([x.shape[0], ...repeated(0, depth - 1)]), positions.dtype);
  const none = repeated(0, x.rank);
  return [b.pad(x, none, none.with(0, 1)), b.select(inside, positions, spare)];
}

function gatherNd(node: OpNode, x: Value, given: Value): Value {
  const { b } = node;
  const positions = arrays.asIndices(b, given);
  const operands = ignoresBadIndices(node) ? withSpareRow(b, x, positions) : [x, positions];
  return b.op("gather_nd", operands, { batchDims: 0, negative: false });
}

/** Applies `write`, and drops the updates at bad indices where the node asks for that. */
function heedingPolicy(node: OpNode, x: Value, positions: Value, write: (x: Value, positions: Value) => Value): Value {
  const { b } = node;
  if (!ignoresBadIndices(node)) return write(x, positions);
  // A vector holds indices of length 1.
  const rows = positions.rank === 1 ? b.unsqueeze(positions, [1]) : positions;
  const written = write(...withSpareRow(b, x, arrays.asIndices(b, rows)));
  return b.reshape(b.slice(written, 0, 0, x.shape[0]), x.shape);
}

const scatter =
  (reduction: Reduction): OpTranslator =>
  (node, x, positions, updates) =>
    heedingPolicy(node, x, positions, (target, at) => scattered(node.b, reduction, target, at, updates));

function scatterNd(node: OpNode, positions: Value, updates: Value, shape: Value): Value {
  const { b } = node;
  if (!ignoresBadIndices(node)) return arrays.scatterIntoZeros(b, positions, updates, shape);
  return heedingPolicy(node, b.zeros(asSizes(b, shape), updates.dtype), positions, (zeros, at) =>
    arrays.scatterIntoZeros(b, at, updates, b.shape(zeros)),
  );
}

/** Where a vector of booleans is true. */

/** `x` with the axes that `positions` has too joined into one. */
const asRows = (b: Builder, x: Value, positions: Value) =>
  b.reshape(x, [b.count(positions.shape), ...x.shape.slice(positions.rank)]);

function unique({ b, attrs }: OpNode, x: Value) {
  const [y, idx, count] = arrays.unique(b, x, attrs.dtype("out_idx", "int32"));
  return { y, idx, count };
}

/** Each row of the result is the last one that names it. */
function stitch({ b }: OpNode, ...operands: Value[]): Value {
  ensure(operands.length > 0 && operands.length % 2 === 0, "indices and data do not pair up");
  const places = operands.slice(0, operands.length / 2);
  const parts = operands.slice(operands.length / 2);
  const embedded = gatherFromShards(b, places, parts);
  if (embedded) return embedded;
  const targets = b.cast(
    b.concat(
      places.map((place) => b.reshape(place, [-1])),
      0,
    ),
    "int64",
  );
  const rows = b.concat(
    parts.map((part, i) => asRows(b, part, places[i])),
    0,
  );
  const count = b.add(b.reduce("max", b.pad(targets, [1], [0], -1), [0]), 1);
  return b.gather(
    rows,
    scattered(b, "max", b.full([count], 0, "int64"), b.unsqueeze(targets, [1]), b.range(targets.shape[0])),
  );
}

export const indexingOps: OpTable = {
  Gather: ({ b }, x, positions) => arrays.gather(b, x, positions, 0, 0),
  GatherV2: ({ b, attrs }, x, positions, axis) =>
    arrays.gather(b, x, positions, fixedAxis(axis, x.rank), attrs.int("batch_dims", 0)),
  GatherNd: gatherNd,
  OneHot: ({ b, attrs }, positions, depth, on, off) =>
    arrays.oneHot(b, [positions, depth, on, off], attrs.int("axis", -1)),
  ScatterNd: scatterNd,
  TensorScatterUpdate: scatter("replace"),
  TensorScatterAdd: scatter("add"),
  TensorScatterSub: (node, x, positions, updates) => scatter("add")(node, x, positions, node.b.neg(updates)),
  TensorScatterMax: scatter("max"),
  TensorScatterMin: scatter("min"),
  Where: ({ b }, x) => arrays.where(b, x),
  // The V2 forms take an axis, which can only be 0 for the vectors that are supported.
  ...alike(["Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"], unique),
  ListDiff({ b, attrs }, x, removed) {
    const kept = truePositions(b, b.reduce("all", b.notEqual(b.unsqueeze(x, [1]), removed), [1]));
    return { out: b.gather(x, kept), idx: b.cast(kept, attrs.dtype("out_idx", "int32")) };
  },
  InvertPermutation({ b }, x) {
    ensureRank(x, 1);
    return scattered(b, "replace", x, b.unsqueeze(x, [1]), b.cast(b.range(x.shape[0]), x.dtype));
  },
  DynamicPartition: ({ b, attrs }, x, parts) =>
    indices(arrays.partCount(attrs.int("num_partitions"))).map((part) =>
      b.gather(asRows(b, x, parts), truePositions(b, b.equal(b.reshape(parts, [-1]), part))),
    ),
  ...alike(["DynamicStitch", "ParallelDynamicStitch"], stitch),
  UnravelIndex({ b }, offsets, shape) {
    const sizes = eachSize(b, shape);
    const along = (size: Value, axis: number) =>
      b.op("rem", [
        b.div(
          b.cast(offsets, "int64"),
          sizes.slice(axis + 1).reduce((step, inner) => b.mul(step, inner), b.scalar(1)),
        ),
        size,
      ]);
    return b.cast(b.stack(sizes.map(along), 0), offsets.dtype);
  },
};
