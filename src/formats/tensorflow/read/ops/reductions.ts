import * as D from "../../../../graph/dim.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { asIndices, extremePosition, topK } from "../../../../ops/recipes/arrays.js";
import { ensureRank, fixedAxes, fixedAxis } from "../../../../ops/recipes/operands.js";
import { type Running, runningLogSumExp, runningProduct } from "../../../../ops/recipes/running.js";
import type { ReduceKind } from "../../../../ops/reductions.js";
import type { OpTable, OpTranslator } from "./table.js";

const reduction =
  (kind: ReduceKind): OpTranslator =>
  ({ b, attrs }, x, axes) =>
    b.reduce(kind, x, fixedAxes(axes, x.rank), attrs.bool("keep_dims", false));

const extreme =
  (op: "arg_max" | "arg_min"): OpTranslator =>
  ({ b, attrs }, x, axis) =>
    extremePosition(b, op, x, fixedAxis(axis, x.rank), attrs.dtype("output_type", "int64"));

const cumulative =
  (running: Running): OpTranslator =>
  ({ b, attrs }, x, axis) =>
    running(b, x, {
      axis: fixedAxis(axis, x.rank),
      exclusive: attrs.bool("exclusive", false),
      reverse: attrs.bool("reverse", false),
    });

/** `weigh` gives each class's share of the loss. */
function crossEntropy(b: Builder, logits: Value, labels: Value, weigh = (terms: Value) => b.mul(labels, terms)) {
  ensureRank(logits, 2);
  const logarithms = b.op("log_softmax", [logits], { axis: 1 });
  return { loss: b.neg(b.sum(weigh(logarithms), [1])), backprop: b.sub(b.exp(logarithms), labels) };
}

/** How many elements of each sorted row come before each value. */
const bound =
  (before: "less" | "less_equal"): OpTranslator =>
  ({ b, attrs }, sorted, values) =>
    b.sum(
      b.cast(b.op(before, [b.unsqueeze(sorted, [1]), b.unsqueeze(values, [2])]), attrs.dtype("out_type", "int32")),
      [2],
    );

export const reductionOps: OpTable = {
  Sum: reduction("sum"),
  Mean: reduction("mean"),
  Prod: reduction("prod"),
  Max: reduction("max"),
  Min: reduction("min"),
  All: reduction("all"),
  Any: reduction("any"),
  EuclideanNorm: ({ b, attrs }, x, axes) =>
    b.sqrt(b.sum(b.mul(x, x), fixedAxes(axes, x.rank), attrs.bool("keep_dims", false))),
  L2Loss: ({ b }, x) => b.mul(b.sum(b.mul(x, x), indices(x.rank)), 0.5),
  ArgMax: extreme("arg_max"),
  ArgMin: extreme("arg_min"),
  Cumsum({ b, attrs }, x, axis) {
    const exclusive = attrs.bool("exclusive", false);
    const reverse = attrs.bool("reverse", false);
    return b.op("cum_sum", [x], { axis: fixedAxis(axis, x.rank), exclusive, reverse });
  },
  Cumprod: cumulative(runningProduct),
  CumulativeLogsumexp: cumulative(runningLogSumExp),
  Softmax: ({ b }, x) => b.op("softmax", [x], { axis: x.rank - 1 }),
  LogSoftmax: ({ b }, x) => b.op("log_softmax", [x], { axis: x.rank - 1 }),
  SoftmaxCrossEntropyWithLogits: ({ b }, logits, labels) => crossEntropy(b, logits, labels),
  SparseSoftmaxCrossEntropyWithLogits({ b }, logits, labels) {
    const levels = [0, 1].map((level) => b.scalar(level, logits.dtype));
    const hot = b.op("one_hot", [labels, b.size(logits, logits.rank - 1), ...levels]);
    // The other classes do not count, even where their logit is -∞.
    return crossEntropy(b, logits, hot, (terms) => b.select(b.equal(hot, 1), terms, 0));
  },
  TopKV2({ b, attrs }, x, k) {
    const [values, positions] = topK(b, x, k, attrs.dtype("index_type", "int32"));
    return { values, indices: positions };
  },
  NthElement({ b, attrs }, x, n) {
    const axis = x.rank - 1;
    const place = b.dim(n);
    const [sorted] = b.ops("top_k", [x, b.add(place, 1)], { axis, largest: attrs.bool("reverse", false) });
    return b.gather(sorted, place, axis);
  },
  /** False for a target that is no class, and for a row that is not finite. */
  InTopKV2({ b }, scores, targets, k) {
    ensureRank(scores, 2);
    const given = b.cast(asIndices(b, targets), "int64");
    const target = b.min(b.max(given, 0), b.count([D.sub(scores.shape[1], 1)]));
    const own = b.op("gather_elements", [scores, b.unsqueeze(target, [1])], { axis: 1, negative: false });
    const better = b.sum(b.cast(b.greater(scores, own), "int64"), [1]);
    const valid = b.and(b.equal(target, given), b.reduce("all", b.less(b.abs(scores), Infinity), [1]));
    return b.and(b.less(better, b.dim(k)), valid);
  },
  LowerBound: bound("less"),
  UpperBound: bound("less_equal"),
};
