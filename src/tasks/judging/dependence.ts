import { allNodes, type Model, type Node, regionsOf, type Value } from "../../graph/graph.js";

/** The names of the outputs whose values depend on a node that `matches`. A loop or branch counts as all that it holds. */
export function outputsAfter({ graph, outputs }: Model, matches: (node: Node) => boolean): Set<string> {
  const reached = new Set<Value>();
  for (const node of graph.nodes) {
    if (node.op === "shape") continue;
    const held = [node, ...regionsOf(node).flatMap((region) => allNodes(region))];
    if (!held.some(matches) && !node.inputs.some((value) => reached.has(value))) continue;
    for (const value of node.outputs) reached.add(value);
  }
  return new Set(outputs.filter((_, index) => reached.has(graph.outputs[index])));
}
