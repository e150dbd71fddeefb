import type * as D from "../../graph/dim.js";
import { contents, type Graph, type Node, regionsOf } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";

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
    const count = result.shape.reduce<number>((product, dim) => product * sizeOf(dim), 1);
    const cost = definitionOf(node).cost?.(node.inputs, node.attrs, result);
    const isRecurrent = node.op === "lstm" || node.op === "gru" || node.op === "rnn";
    const nodes = isRecurrent ? NODES_PER_STEP * sizeOf(node.inputs[0].shape[0]) : 1;
    time += PER_NODE * nodes + PER_ELEMENT * count + sizeOf(cost ?? 0);
    elements = Math.max(elements, count);
    for (const region of regionsOf(node)) {
      const step = estimateWork(region, sizeOf, unknownSteps);
      time += stepsOf(node) * step.time;
      elements = Math.max(elements, step.elements);
    }
  }
  return { time, elements };
}
