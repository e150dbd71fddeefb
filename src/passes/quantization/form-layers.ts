/**
 * Readies a lowered graph for quantising: weights that were stored small are floats again, and each product with
 * weights is a layer that has a bias, in which the mean error of their rounding can be made up for.
 *
 *   matmul(x, w)   →   linear(x, w, 0)        conv(x, w)   →   conv(x, w, 0)
 */
import type { Call } from "../../graph/graph.js";
import { Tensor } from "../../graph/tensor.js";
import { definitionOf } from "../../ops/index.js";
import { channelAxis } from "../../ops/windows.js";
import type { Pass } from "../capabilities.js";
import { formLinear } from "../form-linear.js";
import { rulePass } from "../rewrite.js";

const isStoredWeight = ({ op, inputs }: Call) => op === "dequantize" && inputs.every(({ constant }) => constant);

export const restoreWeights = rulePass(
  "restore weights",
  isStoredWeight,
  () => (b, call) => (isStoredWeight(call) ? definitionOf(call).decompose?.(b, call.inputs, call.attrs) : undefined),
);

function lacksBias(call: Call): boolean {
  const [, weights, bias] = call.inputs;
  if (weights?.constant?.dtype !== "float32") return false;
  if (call.op === "matmul") return weights.rank === 2 && !call.attrs.transposeA;
  return (call.op === "conv" || call.op === "conv_transpose") && !bias;
}

const addBiases = rulePass("add biases", lacksBias, () => (b, call, { outputs: [y] }) => {
  if (!lacksBias(call)) return undefined;
  const axis = call.op === "conv" || call.op === "conv_transpose" ? channelAxis(call.attrs.layout, y.rank) : y.rank - 1;
  const inputs = [...call.inputs, b.constant(Tensor.generate("float32", [Number(y.shape[axis])], () => 0))];
  return call.op === "matmul"
    ? b.op("linear", inputs, { transposeB: call.attrs.transposeB })
    : b.emit({ ...call, inputs });
});

export const formingLayers: readonly Pass[] = [
  formLinear({ name: "quantisation", layout: "channels_last", ops: { linear: {} } }),
  addBiases,
];
