/**
 * A result may be tiny and still carry the rounding errors of large numbers: those of a constant that was added to it, or
 * those of a function that runtimes compute to a fixed number of decimals, as ONNX Runtime does a sigmoid.
 */
import { isFloat } from "../../graph/dtype.js";
import { allNodes, type Graph, type Node, type OpName, regionsOf, type Value } from "../../graph/graph.js";
import { magnitudesOf } from "./magnitudes.js";

const FIXED_DECIMALS: readonly OpName[] = [
  "sigmoid",
  "hard_sigmoid",
  "hard_swish",
  "softplus",
  "gelu",
  "elu",
  "log",
  "log_softmax",
  "sin",
  "cos",
  "lstm",
  "gru",
];

/** For each output, the size of the numbers whose rounding errors it carries, whatever its own size is. */
export function hiddenScales(graph: Graph): number[] {
  const scales = new Map<Value, number>();
  const scaleOf = (value: Value) => scales.get(value) ?? 0;
  for (const node of graph.nodes) {
    const scale = scaleAfter(node, scaleOf);
    for (const value of node.outputs) scales.set(value, scale);
  }
  return graph.outputs.map(scaleOf);
}

function peakOf({ constant, dtype }: Value): number {
  return constant && isFloat(dtype) ? magnitudesOf(constant.transient()).largestOrdinary : 0;
}

function scaleAfter(node: Node, scaleOf: (value: Value) => number): number {
  const held = [node, ...regionsOf(node).flatMap((region) => allNodes(region))];
  if (held.some(({ op }) => FIXED_DECIMALS.includes(op))) return 1;
  const [x, y, bias] = node.inputs;
  const inherited = node.inputs.reduce((most, value) => Math.max(most, scaleOf(value)), 0);
  switch (node.op) {
    case "add":
    case "sub":
      return Math.max(inherited, peakOf(x), peakOf(y));
    case "div":
      return y.constant ? scaleOf(x) / (peakOf(y) || 1) : inherited;
    case "mul":
    case "matmul":
    case "linear":
    case "conv":
    case "conv_transpose": {
      const factor = [x, y].find((value) => value.constant);
      const product = factor ? Math.max(scaleOf(x), scaleOf(y)) * peakOf(factor) : Math.min(scaleOf(x), scaleOf(y));
      return Math.max(product, bias ? peakOf(bias) : 0);
    }
    default:
      return inherited;
  }
}
