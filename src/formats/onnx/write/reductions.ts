/** Reductions, rankings and matrix products. */
import * as D from "../../../graph/dim.js";
import type { DType } from "../../../graph/dtype.js";
import { type Call, type Node, splatOf, type Value } from "../../../graph/graph.js";
import { Tensor } from "../../../graph/tensor.js";
import type { ReduceKind } from "../../../ops/reductions.js";
import { orDynamic } from "./dynamic.js";
import { COMMON, direct, REAL, squeeze, stackOfOne, withList } from "./entries.js";
import type { Entry, GraphWriter, Table } from "./graph-writer.js";
import { fitsInt32, needsWholeBatch } from "./lowerings.js";

/** `axesMoved` is the opset from which the axes are an operand. */
function reduce<K extends `reduce_${ReduceKind}`>(type: string, dtypes: readonly DType[], axesMoved = 18): Entry<K> {
  return {
    dtypes,
    write: (w, { inputs: [x], outputs, attrs: { axes, keepDims } }) =>
      withList(w, [type, axesMoved], x, ["axes", axes], outputs, { keepdims: keepDims }),
  };
}

function isShare(limit: Value): boolean {
  const value = splatOf(limit);
  return value !== undefined && value >= 0 && value <= 1;
}

const ordersRightly = ({ inputs: [x] }: Node) => x.dtype !== "int64" || fitsInt32(x);

/** A pool fails on an image without channels. */
export function isGlobalPool({ inputs: [x], attrs: { axes } }: Call<"reduce_mean">): boolean {
  const isImage = x.rank === 4 && x.dtype !== "float64" && D.atMost(1, x.shape[1]);
  return isImage && axes.length === 2 && axes.every((axis) => axis > 1);
}

/** Unlike `ReduceMean`, this lets ONNX Runtime stay in the blocked layout of its convolutions. */
function globalPool(w: GraphWriter, { inputs: [x], outputs: [y], attrs }: Node<"reduce_mean">): void {
  if (attrs.keepDims) w.emit("GlobalAveragePool", [x], [y]);
  else squeeze(w, w.step("GlobalAveragePool", [x], { dtype: x.dtype, shape: [...y.shape, 1, 1] }), [2, 3], y);
}

/** Before opset 13, these flatten all the axes from `axis` on. */
function normalize<K extends "softmax" | "log_softmax">(type: string, opset: number): Entry<K> {
  return {
    ...direct<K>(type, REAL, ({ axis }) => ({ axis })),
    when: ({ inputs: [x], attrs }) => opset >= 13 || attrs.axis === x.rank - 1,
  };
}

export function reductionOps(opset: number): Table {
  const ordered: readonly DType[] = [...COMMON, "int8", "uint8"];
  return {
    reduce_sum: reduce("ReduceSum", COMMON, 13),
    reduce_mean: {
      dtypes: REAL,
      write: (w, node) =>
        isGlobalPool(node) ? globalPool(w, node) : reduce<"reduce_mean">("ReduceMean", REAL).write(w, node),
    },
    reduce_prod: reduce("ReduceProd", COMMON),
    reduce_max: { ...reduce("ReduceMax", opset >= 12 ? ordered : COMMON), when: ordersRightly },
    reduce_min: { ...reduce("ReduceMin", opset >= 12 ? ordered : COMMON), when: ordersRightly },
    arg_max: direct("ArgMax", ordered, ({ axis }) => ({ axis, keepdims: false })),
    arg_min: direct("ArgMin", ordered, ({ axis }) => ({ axis, keepdims: false })),
    cum_sum: {
      dtypes: COMMON.filter((dtype) => dtype !== "float16" || opset >= 14),
      write: (w, { inputs: [x], outputs, attrs: { axis, exclusive, reverse } }) =>
        w.emit("CumSum", [x, Tensor.scalar("int64", axis)], outputs, { exclusive, reverse }),
    },
    top_k: {
      dtypes: ordered,
      write: (w, { inputs: [x, k], outputs, attrs: { axis, largest } }) =>
        w.emit("TopK", [x, stackOfOne(w, k)], outputs, { axis, largest }),
    },
    suppress: {
      dtypes: ["float32"],
      // ONNX Runtime fails on an overlap outside [0, 1].
      when: ({ inputs: [, , , overlap] }) => isShare(overlap),
      write: (w, { inputs, outputs }) => w.emit("NonMaxSuppression", inputs, outputs),
    },
    softmax: normalize("Softmax", opset),
    log_softmax: normalize("LogSoftmax", opset),

    matmul: orDynamic<"matmul">({
      dtypes: [...COMMON, "uint32", "uint64"],
      when(node) {
        const [y] = node.outputs;
        if (node.attrs.transposeA || node.attrs.transposeB) return y.rank === 2 && REAL.includes(y.dtype);
        return !node.inputs.some((x) => needsWholeBatch(node, x));
      },
      write(w, { inputs, outputs, attrs: { transposeA, transposeB } }) {
        if (transposeA || transposeB) w.emit("Gemm", inputs, outputs, { transA: transposeA, transB: transposeB });
        else w.emit("MatMul", inputs, outputs);
      },
    }),
    linear: orDynamic<"linear">({ ...direct("Gemm", REAL, ({ transposeB }) => ({ transB: transposeB })), maxRank: 2 }),
  };
}
