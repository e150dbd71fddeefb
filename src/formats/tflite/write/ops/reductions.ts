import type { DType } from "../../../../graph/dtype.js";
import type { Node, Value } from "../../../../graph/graph.js";
import type { ReduceKind } from "../../../../ops/reductions.js";
import type { Selector } from "../selector.js";
import { ARITHMETIC, type Entry, FLOAT, FLOAT_OR_INT32, MAX_RANK, type OpTable } from "../table.js";

type Reducer = "SUM" | "MEAN" | `REDUCE_${"PROD" | "MAX" | "MIN" | "ANY" | "ALL"}`;

const reduction = (name: Reducer, dtypes: readonly DType[]): Entry<`reduce_${ReduceKind}`> => ({
  dtypes,
  maxRank: MAX_RANK,
  select: (s, { inputs: [x], outputs, attrs }) =>
    s.op(name, [x, s.ints(attrs.axes)], outputs[0], { keepDims: attrs.keepDims }),
});

const extremePosition = (name: "ARG_MAX" | "ARG_MIN"): Entry<"arg_max" | "arg_min"> => ({
  dtypes: FLOAT_OR_INT32,
  select: (s, { inputs: [x], outputs, attrs }) =>
    s.op(name, [x, s.ints(attrs.axis)], outputs[0], { outputType: "INT64" }),
});

const onLastAxis = ({ inputs, attrs }: Node<"softmax" | "log_softmax" | "top_k">) => attrs.axis === inputs[0].rank - 1;

function topK(s: Selector, { inputs: [x, k], outputs: [y] }: Node<"top_k">): Value[] {
  const [values, positions] = s.ops("TOPK_V2", [x, s.int32(k)], [y, { dtype: "int32", shape: y.shape }]);
  return [values, s.cast(positions, "int64")];
}

export const reductionOps = {
  reduce_sum: reduction("SUM", ARITHMETIC),
  reduce_mean: reduction("MEAN", FLOAT),
  reduce_prod: reduction("REDUCE_PROD", ARITHMETIC),
  reduce_max: reduction("REDUCE_MAX", ARITHMETIC),
  reduce_min: reduction("REDUCE_MIN", ARITHMETIC),
  reduce_any: reduction("REDUCE_ANY", ["bool"]),
  reduce_all: reduction("REDUCE_ALL", ["bool"]),
  arg_max: extremePosition("ARG_MAX"),
  arg_min: extremePosition("ARG_MIN"),
  cum_sum: {
    dtypes: ARITHMETIC,
    select: (s, { inputs: [x], outputs, attrs: { axis, exclusive, reverse } }) =>
      s.op("CUMSUM", [x, s.ints(axis)], outputs[0], { exclusive, reverse }),
  },
  top_k: { dtypes: ARITHMETIC, when: (node) => onLastAxis(node) && node.attrs.largest, select: topK },
  softmax: {
    dtypes: FLOAT,
    maxRank: MAX_RANK,
    when: onLastAxis,
    select: (s, { inputs, outputs }) => s.op("SOFTMAX", inputs, outputs[0], { beta: 1 }),
  },
  log_softmax: {
    dtypes: FLOAT,
    when: onLastAxis,
    select: (s, { inputs, outputs }) => s.op("LOG_SOFTMAX", inputs, outputs[0]),
  },
} satisfies OpTable;
