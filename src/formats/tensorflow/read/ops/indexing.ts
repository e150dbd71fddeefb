import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Reduction } from "../../../../ops/indexing.js";
import * as arrays from "../../../../ops/recipes/arrays.js";
import { eachSize, ensureRank, fixedAxis } from "../../../../ops/recipes/operands.js";
import { alike, type OpNode, type OpTable, type OpTranslator } from "./table.js";

const scattered = (b: Builder, reduction: Reduction, x: Value, positions: Value, updates: Value) =>
  b.op("scatter_nd", [x, arrays.asIndices(b, positions), updates], { reduction, negative: false });

const scatter =
  (reduction: Reduction): OpTranslator =>
  ({ b }, x, positions, updates) =>
    scattered(b, reduction, x, positions, updates);

/** Where a vector of booleans is true. */
const truePositions = (b: Builder, mask: Value) => b.squeeze(b.op("non_zero", [mask]), [1]);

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
  const [places, parts] = [operands.slice(0, operands.length / 2), operands.slice(operands.length / 2)];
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
  GatherNd: ({ b }, x, positions) =>
    b.op("gather_nd", [x, arrays.asIndices(b, positions)], { batchDims: 0, negative: false }),
  OneHot: ({ b, attrs }, positions, depth, on, off) =>
    arrays.oneHot(b, [positions, depth, on, off], attrs.int("axis", -1)),
  ScatterNd: ({ b }, positions, updates, shape) => arrays.scatterIntoZeros(b, positions, updates, shape),
  TensorScatterUpdate: scatter("replace"),
  TensorScatterAdd: scatter("add"),
  TensorScatterSub: ({ b }, x, positions, updates) => scattered(b, "add", x, positions, b.neg(updates)),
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
