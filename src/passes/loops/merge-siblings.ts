/**
 * In a loop's body, merges the products of one value with several constants into one product. It is exact.
 *
 *   conv(h, wi), conv(h, wf)  →  split(conv(h, concat(wi, wf)))
 */
import { formatAttribute } from "../../graph/attributes.js";
import type { Graph, Node, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Pass } from "../capabilities.js";
import { matches } from "../match/pattern.js";
import { type Channels, weighted } from "../match/weighted.js";
import { rewrite } from "../rewrite.js";
import { nodesInLoops } from "./body.js";

const withConstants = weighted("matmul", "conv").where(
  ({ product, grouped }) => !grouped && product.inputs.slice(1).every(({ constant }) => constant),
);

/** Products that differ only in the channels that they give. */
interface Siblings {
  readonly nodes: Node[];
  readonly given: Channels["given"];
}

function siblingsIn(graph: Graph): Map<Node, Siblings> {
  const siblingsOf = new Map<Node, Siblings>();
  const byInput = new Map<Value, Map<string, Siblings>>();
  for (const node of nodesInLoops(graph)) {
    const [found] = matches(withConstants, node);
    if (!found) continue;
    const { x, weights, given } = found;
    const form = `${node.op}${node.inputs.length}${formatAttribute(node.attrs)}${weights.shape.with(given.weights, 0)}`;
    const byForm = byInput.get(x) ?? new Map<string, Siblings>();
    const siblings = byForm.get(form) ?? { nodes: [], given };
    byInput.set(x, byForm.set(form, siblings));
    siblings.nodes.push(node);
    siblingsOf.set(node, siblings);
  }
  return new Map([...siblingsOf].filter(([, { nodes }]) => nodes.length > 1));
}

function merged(b: Builder, x: Value, { nodes, given }: Siblings): readonly Value[] {
  const [first] = nodes;
  const operandsAt = (slot: number) => nodes.map(({ inputs }) => inputs[slot]);
  const bias = first.inputs.length > 2 ? [b.concat(operandsAt(2), 0)] : [];
  const [y] = b.emit({ ...first, inputs: [x, b.concat(operandsAt(1), given.weights), ...bias] });
  const sizes = nodes.map(({ outputs }) => Number(outputs[0].shape[given.y]));
  return b.split(y, given.y, sizes);
}

export const mergeSiblings: Pass = {
  name: "merge siblings",
  run(graph) {
    const siblingsOf = siblingsIn(graph);
    if (siblingsOf.size === 0) return graph;
    // Each sibling asks for the same merged product, and the builder shares it.
    return rewrite(graph, (b, call, node) => {
      const siblings = siblingsOf.get(node);
      return siblings && merged(b, call.inputs[0], siblings)[siblings.nodes.indexOf(node)];
    });
  },
};
