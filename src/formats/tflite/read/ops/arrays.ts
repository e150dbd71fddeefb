import * as D from "../../../../graph/dim.js";
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Reduction } from "../../../../ops/indexing.js";
import * as arrays from "../../../../ops/recipes/arrays.js";
import { fromDiagonals, mainDiagonal, writeDiagonals } from "../../../../ops/recipes/diagonals.js";
import { asSizes, eachSize, ensureRank, fixedAxes, fixedAxis } from "../../../../ops/recipes/operands.js";
import { segmentCount, sparseToDense, unsortedSegments } from "../../../../ops/recipes/sparse.js";
import { sizedSlice, stridedSlice } from "../../../../ops/recipes/strided-slice.js";
import type { ReduceKind } from "../../../../ops/reductions.js";
import { RANDOM_NOTE } from "../../../reading/reading.js";
import { activate } from "./elementwise.js";
import { allInputs, type Operator, type Translator, type Translators } from "./table.js";

const reduction =
  (kind: ReduceKind): Translator<"SUM"> =>
  ({ b, options }, x, axes) =>
    b.reduce(kind, x, x.rank === 0 ? [] : fixedAxes(axes, x.rank), options.keepDims);

const segments =
  (combine: Reduction): Translator =>
  ({ b }, x, ids, count) =>
    unsortedSegments(b, combine, x, ids, count);

function dropSeeds(node: Operator): void {
  node.ignore("seed", "seed2");
  node.note(RANDOM_NOTE);
}

const random =
  (op: "random_uniform" | "random_normal"): Translator =>
  (node, shape) => {
    dropSeeds(node);
    return node.b.op(op, [asSizes(node.b, shape)], { dtype: node.dtype() });
  };

/** Each start is clamped so that the update fits. Axes that the update spans are skipped. */
function updateBlock(b: Builder, x: Value, update: Value, starts: readonly Value[], from = 0): Value {
  const axis = indices(x.rank).find((i) => i >= from && !D.same(x.shape[i], update.shape[i]));
  if (axis === undefined) return update;
  const length = b.size(update, axis);
  const start = b.max(b.min(starts[axis], b.sub(b.size(x, axis), length)), 0);
  const slab = b.reshape(b.slice(x, axis, start, b.add(start, length)), x.shape.with(axis, update.shape[axis]));
  return b.op("update_slice", [x, updateBlock(b, slab, update, starts, axis + 1), start], { axis });
}

export const arrayOps: Translators = {
  SHAPE: (node, x) => node.b.cast(node.b.shape(x), node.dtype()),
  RANK: ({ b }, x) => b.scalar(x.rank, "int32"),
  BROADCAST_ARGS: ({ b }, first, second) => arrays.broadcastSizes(b, first, second),

  RESHAPE(node, x) {
    const { b } = node;
    const { newShape } = node.options;
    // A shape that comes as an input takes the place of the option.
    const shape = node.optional(1);
    if (shape?.rank === 1) return b.reshape(x, asSizes(b, shape));
    // Old files write a scalar's shape as [0].
    return b.reshape(x, newShape.length === 1 && newShape[0] === 0 ? [] : newShape);
  },
  EXPAND_DIMS: ({ b }, x, axis) => b.unsqueeze(x, [fixedAxis(axis, x.rank + 1)]),
  SQUEEZE: ({ b, options }, x) => arrays.squeeze(b, x, options.squeezeDims),
  TRANSPOSE: ({ b }, x, perm) => arrays.transpose(b, x, perm),
  CONCATENATION(node, first) {
    const { b, options } = node;
    return activate(
      b,
      b.concat(allInputs(node), resolveAxis(options.axis, first.rank)),
      options.fusedActivationFunction,
    );
  },
  PACK: (node) => node.b.stack(allInputs(node), node.options.axis),
  UNPACK: ({ b, options, outputCount }, x) => arrays.unstack(b, x, options.axis, outputCount),
  SPLIT: ({ b, outputCount }, axis, x) => arrays.splitEvenly(b, x, fixedAxis(axis, x.rank), outputCount),
  SPLIT_V: ({ b }, x, sizes, axis) => arrays.splitBySizes(b, x, fixedAxis(axis, x.rank), sizes),
  SLICE: ({ b }, x, begin, size) => sizedSlice(b, x, begin, size),
  STRIDED_SLICE({ b, options }, x, begin, end, strides) {
    // Unlike TensorFlow, LiteRT heeds an open start on an axis that is dropped.
    const open = options.beginMask & options.shrinkAxisMask;
    const starts = b.dims(eachSize(b, begin).map((start, i) => ((open >> i) & 1 ? 0 : start)));
    return stridedSlice(b, x, [starts, options.offset ? b.add(begin, end) : end, strides], { ...options });
  },
  DYNAMIC_UPDATE_SLICE({ b }, x, update, starts) {
    ensureRank(update, x.rank);
    return updateBlock(b, x, update, eachSize(b, starts, x.rank));
  },
  TILE: ({ b }, x, repeats) => b.tile(x, asSizes(b, repeats)),
  BROADCAST_TO: ({ b }, x, shape) => b.broadcast(x, asSizes(b, shape)),
  PAD: (node, x, paddings) => arrays.pad(node.b, x, paddings, "constant", node.optional(2)),
  PADV2: (node, x, paddings) => arrays.pad(node.b, x, paddings, "constant", node.optional(2)),
  MIRROR_PAD({ b, options: { mode } }, x, paddings) {
    ensure(mode !== "UNKNOWN", "the mode is unknown");
    return arrays.pad(b, x, paddings, mode === "REFLECT" ? "reflect" : "symmetric");
  },
  REVERSE_V2: ({ b }, x, axes) => b.reverse(x, fixedAxes(axes, x.rank)),
  REVERSE_SEQUENCE: ({ b, options }, x, lengths) =>
    b.op("reverse_sequence", [x, lengths], { batchAxis: options.batchDim, timeAxis: options.seqDim }),
  FILL: ({ b }, shape, value) => arrays.fill(b, shape, value),
  RANGE: ({ b }, start, limit, step) => b.op("range", [start, limit, step]),
  MATRIX_DIAG: ({ b }, x) => fromDiagonals(b, x, mainDiagonal, [-1, -1], b.scalar(0, x.dtype)),
  MATRIX_SET_DIAG: ({ b }, x, diagonal) => writeDiagonals(b, x, diagonal, mainDiagonal),

  GATHER: ({ b, options }, x, positions) =>
    arrays.gather(b, x, positions, resolveAxis(options.axis, x.rank), options.batchDims),
  GATHER_ND: ({ b }, x, positions) =>
    b.op("gather_nd", [x, arrays.asIndices(b, positions)], { batchDims: 0, negative: false }),
  EMBEDDING_LOOKUP: ({ b }, ids, table) => b.gather(table, ids),
  /** The row of each key, and zeros for a miss; then 1 for a hit and 0 for a miss. */
  HASHTABLE_LOOKUP({ b }, wanted, keys, rows) {
    const matches = b.equal(b.unsqueeze(wanted, [1]), keys);
    const hits = b.reduce("any", matches, [1]);
    const found = b.gather(rows, arrays.extremePosition(b, "arg_max", matches, 1, "int64"));
    return [
      arrays.selectRows(b, hits, found, b.scalar(rows.dtype === "string" ? "" : 0, rows.dtype)),
      b.cast(hits, "uint8"),
    ];
  },
  ONE_HOT: ({ b, options }, positions, depth, on, off) => arrays.oneHot(b, [positions, depth, on, off], options.axis),
  SCATTER_ND: ({ b }, positions, updates, shape) => arrays.scatterIntoZeros(b, positions, updates, shape),
  SPARSE_TO_DENSE: ({ b }, positions, shape, values, fill) => sparseToDense(b, positions, shape, values, fill),
  WHERE: ({ b }, x) => arrays.where(b, x),
  UNIQUE: (node, x) => arrays.unique(node.b, x, node.dtype(1)).slice(0, 2),
  SEGMENT_SUM: ({ b }, x, ids) => unsortedSegments(b, "add", x, ids, segmentCount(b, ids)),
  UNSORTED_SEGMENT_SUM: segments("add"),
  UNSORTED_SEGMENT_PROD: segments("mul"),
  UNSORTED_SEGMENT_MAX: segments("max"),
  UNSORTED_SEGMENT_MIN: segments("min"),

  SUM: reduction("sum"),
  MEAN: reduction("mean"),
  REDUCE_PROD: reduction("prod"),
  REDUCE_MAX: reduction("max"),
  REDUCE_MIN: reduction("min"),
  REDUCE_ANY: reduction("any"),
  REDUCE_ALL: reduction("all"),
  ARG_MAX: (node, x, axis) => arrays.extremePosition(node.b, "arg_max", x, fixedAxis(axis, x.rank), node.dtype()),
  ARG_MIN: (node, x, axis) => arrays.extremePosition(node.b, "arg_min", x, fixedAxis(axis, x.rank), node.dtype()),
  CUMSUM: ({ b, options: { exclusive, reverse } }, x, axis) =>
    b.op("cum_sum", [x], { axis: fixedAxis(axis, x.rank), exclusive, reverse }),
  TOPK_V2: (node, x, k) => arrays.topK(node.b, x, k, node.dtype(1)),

  RANDOM_UNIFORM: random("random_uniform"),
  RANDOM_STANDARD_NORMAL: random("random_normal"),
  MULTINOMIAL(node, logits, count) {
    dropSeeds(node);
    return arrays.sampleClasses(node.b, logits, count, node.dtype());
  },
};
