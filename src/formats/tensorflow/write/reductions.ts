/** Reductions, rankings and matrix products. */
import type { DType } from "../../../graph/dtype.js";
import { INTEGERS } from "../../../graph/dtype.js";
import type { Node } from "../../../graph/graph.js";
import type { ReduceKind } from "../../../ops/reductions.js";
import type { Lowering } from "../../../passes/capabilities.js";
import { dataTypes } from "../dtypes.js";
import { direct, int, ints, PRECISE } from "./entries.js";
import type { Entry, Table } from "./function-writer.js";
import type { Op } from "./signatures.js";

const SUMMABLE = [...PRECISE, ...INTEGERS];

function reduce<K extends `reduce_${ReduceKind}`>(op: Op, dtypes?: readonly DType[]): Entry<K> {
  return {
    dtypes,
    write: (w, { inputs: [x], attrs }) => w.op(op, [x, ints(attrs.axes)], { keep_dims: attrs.keepDims }),
  };
}

function position<K extends "arg_max" | "arg_min">(op: Op): Entry<K> {
  return {
    maxRank: 7,
    write: (w, { inputs: [x], attrs }) => w.op(op, [x, int(attrs.axis)], { output_type: { type: dataTypes.int64 } }),
  };
}

const alongLastAxis = ({ inputs: [x], attrs }: Node<"softmax" | "log_softmax" | "top_k">) => attrs.axis === x.rank - 1;

export const reductionOps: Table = {
  reduce_sum: reduce("Sum", SUMMABLE),
  reduce_mean: reduce("Mean", PRECISE),
  reduce_prod: reduce("Prod", SUMMABLE),
  reduce_max: reduce("Max"),
  reduce_min: reduce("Min"),
  reduce_any: reduce("Any"),
  reduce_all: reduce("All"),
  arg_max: position("ArgMax"),
  arg_min: position("ArgMin"),
  cum_sum: {
    dtypes: SUMMABLE,
    write: (w, { inputs: [x], attrs: { axis, exclusive, reverse } }) =>
      w.op("Cumsum", [x, int(axis)], { exclusive, reverse }),
  },
  top_k: {
    when: (node) => alongLastAxis(node) && node.attrs.largest,
    write(w, { inputs: [x, k] }) {
      const [values, positions] = w.node("TopKV2", [x, w.cast(k, "int32")]).results;
      return [values, w.cast(positions, "int64")];
    },
  },
  // The kernel of oneDNN takes no more axes.
  softmax: { ...direct("Softmax"), maxRank: 5, when: alongLastAxis },
  log_softmax: { ...direct("LogSoftmax"), when: alongLastAxis },

  matmul: {
    dtypes: [...PRECISE, "int32", "int64"],
    // A stack of rows times one matrix is far quicker as one product, which `productOfRows` makes of it.
    when: ({ inputs: [x, y], attrs }) => x.rank === 2 || y.rank > 2 || attrs.transposeA,
    write: (w, { inputs, outputs: [y], attrs: { transposeA, transposeB } }) =>
      y.rank === 2
        ? w.op("MatMul", inputs, { transpose_a: transposeA, transpose_b: transposeB })
        : w.op("BatchMatMulV2", inputs, { adj_x: transposeA, adj_y: transposeB }),
  },
  linear: {
    dtypes: PRECISE,
    maxRank: 2,
    write: (w, { inputs: [x, weights, bias], attrs }) =>
      w.op("BiasAdd", [w.op("MatMul", [x, weights], { transpose_b: attrs.transposeB }), bias]),
  },
};

/** x[…, K]·w[K, N] as one product of matrices. */
export const productOfRows: Lowering = (b, call) => {
  if (call.op !== "linear" && (call.op !== "matmul" || call.attrs.transposeA)) return undefined;
  const [x, w, ...bias] = call.inputs;
  if (x.rank === 2 || w.rank > 2) return undefined;
  const rows = b.reshape(x, [b.count(x.shape.slice(0, -1)), x.shape[x.rank - 1]]);
  const [product] = b.emit({ ...call, inputs: [rows, w, ...bias] });
  return b.reshape(product, [...x.shape.slice(0, -1), product.shape[1]]);
};
