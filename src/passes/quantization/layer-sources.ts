/** Where a layer's operands come from. */
import { allNodes, type Call, type Graph, type Node, producedBy, type Value } from "../../graph/graph.js";
import { isPlainMove } from "./integer-ports.js";

/** The rounding whose result a value is, behind any moves. */
export function roundingBehind(x: Value): Node<"dequantize" | "fake_quantize"> | undefined {
  const { producer } = x;
  const passesOn = isPlainMove(producer) || producer?.op === "pad" || producer?.op === "max_pool";
  return passesOn ? roundingBehind(producer.inputs[0]) : producedBy(x, "dequantize", "fake_quantize");
}

const isProduct = ({ op }: Call) => op === "conv" || op === "conv_transpose" || op === "linear" || op === "matmul";

/** A product of activations on a fixed grid with rounded weights, or with other such activations. */
export function isQuantizedLayer(node: Call): boolean {
  if (!isProduct(node)) return false;
  const [x, weights] = node.inputs.slice(0, 2).map(roundingBehind);
  return !!x && !!weights && !x.inputs[0].constant && !!x.inputs[1].constant && !!weights.inputs[1].constant;
}

export const hasQuantizedLayer = (graph: Graph): boolean => allNodes(graph).some(isQuantizedLayer);
