/** Sparse tensors, segments and counts. */

import * as D from "../../../../graph/dim.js";
import { contents, producedBy, splatOf, type Value } from "../../../../graph/graph.js";
import { withoutAxes } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Combiner } from "../../../../ops/features/sparse.js";
import type { Reduction } from "../../../../ops/indexing.js";
import { transposeMatrices } from "../../../../ops/products.js";
import { asSizes } from "../../../../ops/recipes/operands.js";
import { toPadded } from "../../../../ops/recipes/ragged.js";
import { segmentCount, sparseToDense, unsortedSegments } from "../../../../ops/recipes/sparse.js";
import { allPositional, type Context, type Positional, type Translators } from "../translator.js";

function sparseReshape({ b }: Context, positions: Value, from: Value, wanted: Value) {
  const sizes = contents(wanted).map((_, axis) => b.gather(wanted, axis));
  const product = (factors: Value[]) => factors.reduce((x, y) => b.mul(x, y), b.scalar(1));
  const total = b.reduce("prod", from, [0]);
  const resolved = sizes.map((size, axis) => {
    if (D.atMost(0, contents(size)[0])) return size;
    return b.select(b.less(size, 0), b.div(total, b.max(product(withoutAxes(sizes, [axis])), 1)), size);
  });
  const to = b.dims(resolved);
  return { output_indices: b.op("sparse_reshape", [positions, from, to]), output_shape: to };
}

function sparseSlice({ b }: Context, positions: Value, values: Value, shape: Value, start: Value, size: Value) {
  const moved = b.sub(positions, start);
  const inside = b.reduce("all", b.and(b.less(-1, moved), b.less(moved, size)), [1]);
  const kept = b.reshape(b.op("non_zero", [inside]), [-1]);
  return {
    output_indices: b.gather(moved, kept),
    output_values: b.gather(values, kept),
    output_shape: b.max(b.min(b.sub(shape, start), size), 0),
  };
}

function sparseProduct({ b, attrs }: Context, positions: Value, values: Value, shape: Value, dense: Value): Value {
  const [row, column] = attrs.bool("adjoint_a", false) ? [1, 0] : [0, 1];
  const matrix = attrs.bool("adjoint_b", false) ? transposeMatrices(b, dense) : dense;
  const terms = b.mul(b.gather(matrix, b.gather(positions, column, 1)), b.unsqueeze(values, [1]));
  return unsortedSegments(b, "add", terms, b.gather(positions, row, 1), b.gather(shape, row));
}

/** With a fourth input, the result has that many rows. */
function sparseSegments(combiner: Combiner): Positional {
  return ({ b }, data, rows, ids, ...[count]) => {
    const combined = b.op("segment_reduce", [b.gather(data, rows), ids], { combiner });
    if (!count) return combined;
    const none = data.shape.map((): number | Value => 0);
    const total = b.cast(count, "int64");
    const padded = b.pad(combined, none, none.with(0, b.sub(total, b.size(combined, 0))));
    return b.reshape(padded, [total, ...data.shape.slice(1)]);
  };
}

/** An empty segment gives 0, where the unsorted ops give the farthest value. */
function sortedExtremes(reduction: "max" | "min"): Positional {
  return ({ b }, data, ids) => {
    const count = segmentCount(b, ids);
    const start = b.full([count, ...data.shape.slice(1)], 0, data.dtype);
    const scatter = (x: Value, how: Reduction) =>
      b.op("scatter_nd", [x, b.unsqueeze(ids, [1]), data], { reduction: how, negative: false });
    return scatter(scatter(start, "replace"), reduction);
  };
}

const unsorted =
  (reduction: Reduction): Positional =>
  ({ b }, data, ids, count) =>
    unsortedSegments(b, reduction, data, ids, count);

/** `tf.math.bincount` bounds its size by `minlength` and `maxlength`. Keras makes them equal: min(n, max(n, x)) is n. */
function binCount(b: Builder, size: Value): Value {
  const [upper, rest] = producedBy(size, "min")?.inputs ?? [];
  const lower = rest && producedBy(rest, "max")?.inputs[0];
  const pinned = lower && splatOf(lower) !== undefined && splatOf(lower) === splatOf(upper);
  return b.reshape(b.cast(pinned ? upper : size, "int64"), []);
}

/** No weights, as an empty tensor, means that each id counts 1. */
function bincount(b: Builder, ids: Value, size: Value, weights: Value, binary: boolean): Value {
  const plain = binary || weights.shape.includes(0);
  return b.op("bincount", [ids, binCount(b, size), plain ? b.scalar(1, weights.dtype) : weights], { binary });
}

const raggedBincount: Positional = ({ b, attrs }, given, ids, size, weights) => {
  const splits = asSizes(b, given);
  // Padding is 0, and has to be no id.
  const rows = b.sub(toPadded(b, { values: b.add(ids, 1), splits }).rows, 1);
  const amounts = weights.shape.includes(0) ? weights : toPadded(b, { values: weights, splits }).rows;
  return bincount(b, rows, size, amounts, attrs.bool("binary_output", false));
};

export const sparseTranslators: Translators = allPositional({
  SparseToDense: ({ b }, positions, shape, values, fill) => sparseToDense(b, positions, shape, values, fill),
  SparseReshape: sparseReshape,
  SparseSlice: sparseSlice,
  SparseReorder({ b }, positions, values, shape) {
    const order = b.op("sparse_order", [positions, shape]);
    return { output_indices: b.gather(positions, order), output_values: b.gather(values, order) };
  },
  SparseFillEmptyRows({ b }, positions, values, shape, fill) {
    const [output_indices, output_values, empty_row_indicator] = b.ops("fill_empty_rows", [
      positions,
      values,
      shape,
      fill,
    ]);
    return { output_indices, output_values, empty_row_indicator };
  },
  SparseTensorDenseMatMul: sparseProduct,
  SparseSegmentSum: sparseSegments("sum"),
  SparseSegmentMean: sparseSegments("mean"),
  SparseSegmentSqrtN: sparseSegments("sqrtn"),
  SparseSegmentSumWithNumSegments: sparseSegments("sum"),
  SparseSegmentMeanWithNumSegments: sparseSegments("mean"),
  SparseSegmentSqrtNWithNumSegments: sparseSegments("sqrtn"),
  SegmentSum: ({ b }, data, ids) => b.op("segment_reduce", [data, ids], { combiner: "sum" }),
  SegmentMean: ({ b }, data, ids) => b.op("segment_reduce", [data, ids], { combiner: "mean" }),
  SegmentProd: ({ b }, data, ids) => unsortedSegments(b, "mul", data, ids, segmentCount(b, ids)),
  SegmentMax: sortedExtremes("max"),
  SegmentMin: sortedExtremes("min"),
  UnsortedSegmentSum: unsorted("add"),
  UnsortedSegmentProd: unsorted("mul"),
  UnsortedSegmentMax: unsorted("max"),
  UnsortedSegmentMin: unsorted("min"),
  Bincount: ({ b }, ids, size, weights) => bincount(b, b.reshape(ids, [-1]), size, b.reshape(weights, [-1]), false),
  RaggedBincount: raggedBincount,
  DenseBincount: ({ b, attrs }, ids, size, weights) =>
    bincount(b, ids.rank ? ids : b.unsqueeze(ids, [0]), size, weights, attrs.bool("binary_output", false)),
});
