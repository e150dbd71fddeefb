import { isFloat } from "../../../../graph/dtype.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, resolveAxes, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { type Running, runningLogSumExp, runningProduct } from "../../../../ops/recipes/running.js";
import { logSumExp } from "../../../../ops/recipes/statistics.js";
import type { ReduceKind } from "../../../../ops/reductions.js";
import type { OnnxNode, Translator, Translators } from "../node.js";
import { scalarOf } from "./elementwise.js";
import { flatten, positionsAlong } from "./reshaping.js";

type Reducer = (b: Builder, x: Value, axes: readonly number[], keepDims: boolean) => Value;

function reduction(reduce: Reducer): Translator {
  return (b, node) => {
    const listed = node.axes() ?? [];
    const idle = node.flag("noop_with_empty_axes");
    const axes = listed.length > 0 || idle ? resolveAxes(listed, node.x.rank) : indices(node.x.rank);
    return reduce(b, node.x, axes, node.flag("keepdims", true));
  };
}

const plain = (kind: ReduceKind, ofBools = kind) =>
  reduction((b, x, axes, keepDims) => b.reduce(x.dtype === "bool" ? ofBools : kind, x, axes, keepDims));

/** Roots and logarithms of integers are taken in floats, and truncated. */
const inFloats = (reduce: Reducer) =>
  reduction((b, x, axes, keepDims) =>
    b.cast(reduce(b, isFloat(x.dtype) ? x : b.cast(x, "float64"), axes, keepDims), x.dtype),
  );

function extremePosition(op: "arg_max" | "arg_min"): Translator {
  return (b, node) => {
    const { x } = node;
    const axis = node.axis(0);
    const position = node.flag("select_last_index")
      ? b.sub(b.sub(b.size(x, axis), 1), b.op(op, [b.reverse(x, [axis])], { axis }))
      : b.op(op, [x], { axis });
    return node.flag("keepdims", true) ? b.unsqueeze(position, [axis]) : position;
  };
}

/** Before opset 13 these ops take `axis` and all the axes behind it as one. */
export function alongAxis(
  b: Builder,
  x: Value,
  axis: number,
  opset: number,
  op: "softmax" | "log_softmax" | "hardmax",
): Value {
  if (opset < 13 && x.shape.slice(axis + 1).some((size) => size !== 1)) {
    return b.reshape(alongAxis(b, flatten(b, x, axis), 1, opset, op), x.shape);
  }
  if (op !== "hardmax") return b.op(op, [x], { axis });
  if (x.shape[axis] === 0) return x;
  return b.cast(b.equal(positionsAlong(b, x, axis), b.unsqueeze(b.op("arg_max", [x], { axis }), [axis])), x.dtype);
}

const normalizer =
  (op: "softmax" | "log_softmax" | "hardmax"): Translator =>
  (b, node) =>
    alongAxis(b, node.x, node.axis(node.opset < 13 ? 1 : -1), node.opset, op);

/** An axis that is computed picks one of a chain of branches. */
function cumulative(b: Builder, node: OnnxNode, running: Running): Value {
  const { x } = node;
  const given = b.dim(node.input(1));
  const attrs = { exclusive: node.flag("exclusive"), reverse: node.flag("reverse") };
  const along = (axis: number) => running(b, x, { axis: resolveAxis(axis, x.rank), ...attrs });
  if (given.constant) return along(given.constant.numeric[0]);
  const from = (axis: number): readonly Value[] =>
    axis >= x.rank - 1
      ? [along(axis)]
      : b.if(
          b.equal(b.mod(given, x.rank), axis),
          () => [along(axis)],
          () => from(axis + 1),
        );
  return from(0)[0];
}

/** The loss of each target class, from log probabilities [N, C, …] and targets [N, …]. */
function negativeLogLikelihood(b: Builder, node: OnnxNode, logProbabilities: Value): Value {
  const targets = node.input(1);
  const classWeights = node.optional(2);
  const ignored = node.bigint("ignore_index");
  // The attribute has 64 bits, and the targets may have 32.
  const counted =
    ignored === undefined ? b.full(targets.shape, 1, "bool") : b.notEqual(b.cast(targets, "int64"), ignored);
  const classes = b.select(counted, targets, 0);
  const picked = b.op("gather_elements", [logProbabilities, b.unsqueeze(classes, [1])], { axis: 1, negative: false });
  const weights = b.select(counted, classWeights ? b.gather(classWeights, classes) : b.scalar(1, picked.dtype), 0);
  const losses = b.select(counted, b.mul(b.neg(b.squeeze(picked, [1])), weights), 0);
  const how = node.choice("reduction", "mean", "sum", "none");
  if (how === "none") return losses;
  const total = b.sum(losses, indices(losses.rank));
  return how === "sum" ? total : b.div(total, b.sum(weights, indices(losses.rank)));
}

export const reductionOps: Translators = {
  ReduceMax: plain("max", "any"),
  ReduceMean: plain("mean"),
  ReduceMin: plain("min", "all"),
  ReduceProd: plain("prod"),
  ReduceSum: plain("sum"),
  ReduceL1: reduction((b, x, axes, keepDims) => b.sum(b.abs(x), axes, keepDims)),
  ReduceL2: inFloats((b, x, axes, keepDims) => b.sqrt(b.sum(b.mul(x, x), axes, keepDims))),
  ReduceLogSum: inFloats((b, x, axes, keepDims) => b.log(b.sum(x, axes, keepDims))),
  ReduceLogSumExp: inFloats((b, x, axes, keepDims) => b.squeeze(logSumExp(b, x, axes), keepDims ? [] : axes)),
  ReduceSumSquare: reduction((b, x, axes, keepDims) => b.sum(b.mul(x, x), axes, keepDims)),

  ArgMax: extremePosition("arg_max"),
  ArgMin: extremePosition("arg_min"),
  Hardmax: normalizer("hardmax"),
  LogSoftmax: normalizer("log_softmax"),
  Softmax: normalizer("softmax"),
  CumProd: (b, node) => cumulative(b, node, runningProduct),
  CumSum: (b, node) => cumulative(b, node, (_, x, how) => b.op("cum_sum", [x], how)),
  LogCumSumExp: (b, node) => runningLogSumExp(b, node.x, { axis: node.axis(0), exclusive: false, reverse: false }),
  TopK(b, node) {
    // With sorted=0 any order will do, and so the sorted one.
    node.ignore("sorted");
    const k = node.opset < 10 ? b.scalar(node.int("k")) : scalarOf(b, node.input(1));
    return b.ops("top_k", [node.x, k], { axis: node.axis(-1), largest: node.flag("largest", true) });
  },

  NegativeLogLikelihoodLoss: (b, node) => negativeLogLikelihood(b, node, node.x),
  SoftmaxCrossEntropyLoss(b, node) {
    const logProbabilities = b.op("log_softmax", [node.x], { axis: 1 });
    return [negativeLogLikelihood(b, node, logProbabilities), logProbabilities];
  },
};
