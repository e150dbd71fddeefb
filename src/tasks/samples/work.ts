import type * as D from "../../graph/dim.js";
import { contents, type Graph, type Node, regionsOf } from "../../graph/graph.js";
import { countOf } from "../../graph/tensor.js";
import type { Type } from "../../graph/type.js";
import { definitionOf } from "../../ops/index.js";
import { channelAxis, spatialOf } from "../../ops/windows.js";

/** What one run takes. */
export interface Work {
  /** Its time, in multiplications. */
  readonly time: number;
  /** The elements of its largest value. */
  readonly elements: number;
}

/** What a node and an element of its result cost, in multiplications. */
const PER_NODE = 5000;
const PER_ELEMENT = 20;
/** The nodes of one step of a recurrent layer, for a runtime that runs it as a loop. */
const NODES_PER_STEP = 25;

/** What one node takes apart from its regions, with operands and a first result of these types. */
export function workOf(node: Node, inputs: readonly Type[], result: Type, sizeOf: (dim: D.Dim) => number): Work {
  const count = result.shape.reduce<number>((product, dim) => product * sizeOf(dim), 1);
  const cost = definitionOf(node).cost?.(inputs, node.attrs, result);
  const isRecurrent = node.op === "lstm" || node.op === "gru" || node.op === "rnn";
  const nodes = isRecurrent ? NODES_PER_STEP * sizeOf(inputs[0].shape[0]) : 1;
  const { taps, gathered } = windowsOf(node, count, sizeOf);
  return {
    time: PER_NODE * (nodes + taps) + PER_ELEMENT * (count + gathered) + sizeOf(cost ?? 0),
    elements: Math.max(count, gathered),
  };
}

/** `sizeOf` guesses at a size that depends on the data, and so does `unknownSteps` at the length of such a loop. */
export function estimateWork(graph: Graph, sizeOf: (dim: D.Dim) => number, unknownSteps: number): Work {
  let time = 0;
  let elements = 0;
  const stepsOf = (node: Node) => {
    if (node.op === "while") return unknownSteps;
    return node.op === "scan" ? sizeOf(contents(node.inputs[0])[0]) : 1;
  };
  for (const node of graph.nodes) {
    const [result] = node.outputs;
    if (!result) continue;
    const own = workOf(node, node.inputs, result, sizeOf);
    time += own.time;
    elements = Math.max(elements, own.elements);
    for (const region of regionsOf(node)) {
      const step = estimateWork(region, sizeOf, unknownSteps);
      time += stepsOf(node) * step.time;
      elements = Math.max(elements, step.elements);
    }
  }
  return { time, elements };
}

/** An image op lays its windows side by side before it computes: so many taps, and so many elements in all. */
function windowsOf(node: Node, count: number, sizeOf: (dim: D.Dim) => number): { taps: number; gathered: number } {
  if (node.op === "max_pool" || node.op === "average_pool") {
    const taps = countOf(node.attrs.kernel);
    return { taps, gathered: count * taps };
  }
  if (node.op !== "conv" && node.op !== "conv_transpose") return { taps: 0, gathered: 0 };
  const [x, w] = node.inputs;
  const channel = channelAxis(node.attrs.layout, x.rank);
  const taps = countOf(spatialOf(w.shape, node.attrs.layout).map(sizeOf));
  const positions = count / Math.max(sizeOf(node.outputs[0].shape[channel]), 1);
  return { taps, gathered: positions * taps * sizeOf(x.shape[channel]) };
}
