/**
 * Layer normalisation as TensorFlow's `moments` and `batch_normalization` spell it.
 *
 *   factor = rsqrt(mean((x - mean(x))²) + epsilon) · scale;  x · factor + (bias - mean(x) · factor)   →   layer_norm(x)
 */
import type { Call, Value } from "../graph/graph.js";
import { add, mul, op, sub } from "./match/ops.js";
import { type Constant, constant, either, number, type Operand, value } from "./match/pattern.js";
import { rule } from "./match/rule.js";

const overLastAxis = ({ inputs: [x], attrs: { axes, keepDims } }: Call<"reduce_mean">) =>
  keepDims && axes.length === 1 && axes[0] === x.rank - 1;

const meanOf = <const P extends Operand>(operand: P) => op("reduce_mean", [operand], overLastAxis);

const x = value("x");
const mean = meanOf(x);
const centred = sub(x, mean);
const inverseDeviation = op("rsqrt", [add(meanOf(mul(centred, centred)), number("epsilon"))]);
const factor = mul(inverseDeviation, constant("scale")).as("factor");

const sameFactor = value("factor");
const shift = either(
  sub(constant("bias"), mul(mean, sameFactor)),
  add(mul(op("neg", [mean]), sameFactor), constant("bias")),
);

/** One element for each channel, with or without leading axes of size 1. */
const isPerChannel = (vector: Constant, input: Value) =>
  vector.rank <= input.rank && [vector.shape.at(-1), vector.constant.size].every((size) => size === input.shape.at(-1));

export const spelledLayerNorm = rule("layer normalisation", {
  match: add(mul(x, factor), shift),
  when: ({ x, scale, bias, epsilon }, { isOnEdge }) =>
    x.dtype === "float32" && epsilon > 0 && isPerChannel(scale, x) && isPerChannel(bias, x) && !isOnEdge(),
  replace: (b, { x, scale, bias, epsilon }) =>
    b.op("layer_norm", [x, b.reshape(scale, [-1]), b.reshape(bias, [-1])], { axis: x.rank - 1, epsilon }),
});
