/** ONNX Runtime's integer kernels. It finds them in the pairs of `QuantizeLinear` and `DequantizeLinear` around an op. */
import type { Call, Node, OpName, Value } from "../../../graph/graph.js";
import type { Tensor } from "../../../graph/tensor.js";
import { endsPair, LARGEST_PAIR, summingOrder, transposed } from "../../../passes/quantization/round-weights.js";
import { CPU_COSTS, type DynamicSpan, type IntegerScheme } from "../../../passes/quantization/scheme.js";
import { depthAxisOf } from "../../../passes/quantization/weights.js";
import { isGlobalPool } from "./reductions.js";

// biome-ignore format: one list
const KERNELS = new Set<OpName>([
  "add", "average_pool", "concat", "conv", "leaky_relu", "linear", "matmul", "max_pool", "mul", "reshape", "sigmoid", "split",
  "squeeze", "transpose", "unsqueeze",
]);

const isDepthwise = (call: Call) =>
  call.op === "conv" && call.inputs[1].shape.slice(0, 2).join() === `${call.attrs.groups},1`;

/** On x86 without VNNI, the kernels add each two products of uint8 and int8 in 16 bits, which saturate. */
const addsPairs = (call: Call) => call.op !== "gather" && call.op !== "gru" && call.op !== "rnn" && !isDepthwise(call);

/** Whether int8 weights could saturate so, in the operand `slot` of a layer. */
export function maySaturate(layer: Call, slot: number, levels: Tensor): boolean {
  const depthAxis = depthAxisOf(layer, slot);
  const rank = levels.shape.length;
  if (!addsPairs(layer)) return false;
  if (depthAxis === undefined || slot === 0 || (layer.op !== "conv" && rank !== 2)) return true;
  const axis = layer.op === "conv" ? 0 : 1 - depthAxis;
  const { numeric } = transposed(levels, summingOrder(rank, axis, depthAxis));
  const length = levels.size / levels.shape[axis];
  for (let i = 0; i < numeric.length; i++) {
    if (endsPair(i % length, levels.shape[depthAxis]) && Math.abs(numeric[i - 1] + numeric[i]) > LARGEST_PAIR)
      return true;
  }
  return false;
}

const isConstant = ({ constant }: Value) => !!constant;

function dynamicSpan(node: Node): DynamicSpan | undefined {
  if (node.op === "linear") return "row";
  return node.op === "lstm" && node.inputs.slice(1, 3).every(isConstant) ? "whole" : undefined;
}

export const onnxIntegers: IntegerScheme = {
  levels: "uint8",
  wide: "float",
  // Its integer kernels have the channels last, and its float kernels have them in blocks, so a border also transposes.
  costs: { ...CPU_COSTS, border: 24 },
  hasKernel: (node, width) =>
    width === "int8" && (KERNELS.has(node.op) || (node.op === "reduce_mean" && isGlobalPool(node))),
  dynamicSpan,
  addsPairs,
};

/** It quantises only to int8 around zero, and chooses its kernels itself. */
export const tensorRtIntegers: IntegerScheme = {
  levels: "int8",
  isSymmetric: true,
  wide: "float",
  costs: CPU_COSTS,
  hasKernel: ({ op }, width) =>
    width === "int8" && ["conv", "conv_transpose", "linear", "matmul", "add", "max_pool"].includes(op),
  // So that the file is right in ONNX Runtime too.
  addsPairs,
};
