import type * as D from "../../graph/dim.js";
import { contents, type Graph, regionsOf } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";

/** What a node and an element of its result cost, in multiplications. */
const [perNode, perElement] = [5000, 20];
/** The guess for a loop whose length depends on the data. */
const unknownSteps = 10;

/** About how many multiplications one run takes. `sizeOf` gives undefined for a size that depends on the data. */
export function estimateWork(graph: Graph, sizeOf: (dim: D.Dim) => number | undefined): number {
  let work = 0;
  for (const node of graph.nodes) {
    const [result] = node.outputs;
    if (!result) continue;
    const elements = result.shape.reduce<number>((count, dim) => count * (sizeOf(dim) ?? 1), 1);
    const cost = definitionOf(node).cost?.(node.inputs, node.attrs, result);
    const count = node.op === "scan" ? sizeOf(contents(node.inputs[0])[0]) : undefined;
    const steps = node.op === "if" ? 1 : (count ?? unknownSteps);
    work += perNode + perElement * elements + (sizeOf(cost ?? 0) ?? 0);
    for (const region of regionsOf(node)) work += steps * estimateWork(region, sizeOf);
  }
  return work;
}
