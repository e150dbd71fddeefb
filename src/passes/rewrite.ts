import { allNodes, type Graph, type Node } from "../graph/graph.js";
import { Builder } from "../ops/builder/builder.js";
import type { Rule } from "../ops/builder/regions.js";
import type { Pass } from "./capabilities.js";

export type { Rule };

/** Builds the graph again, node by node, with `rule` free to replace each. Types are inferred afresh. */
export function rewrite(graph: Graph, rule?: Rule): Graph {
  const b = new Builder({ after: graph });
  const inputs = graph.inputs.map((input) => b.input(input, input.name));
  return b.finish(b.inline(graph, inputs, rule));
}

/** A pass from a rule, which is made for each graph. It leaves alone a graph in which no node `applies`. */
export function rulePass(name: string, applies: (node: Node) => boolean, ruleFor: (graph: Graph) => Rule): Pass {
  return { name, run: (graph) => (allNodes(graph).some(applies) ? rewrite(graph, ruleFor(graph)) : graph) };
}
