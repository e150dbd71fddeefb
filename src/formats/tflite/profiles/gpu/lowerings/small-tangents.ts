/**
 * A driver may compute `tanh` from exponentials, which is right to about 1e-7 at any size and gives 0 below that. What a layer
 * gives is of an ordinary size, but a model's inputs can be tiny, and so can an exponential, as in Mish. For values that come from
 * those, a series takes the small ones:
 *
 *   tanh(x)   →   select(|x| < 1/16, x - x³/3, tanh(x))
 */
import { allNodes, type Graph, type Node } from "../../../../../graph/graph.js";
import type { Pass } from "../../../../../passes/capabilities.js";
import { ALL_OPS, beforeLayers, isLayer, valuesFollowing } from "../../../../../passes/leading-to.js";
import { rewrite } from "../../../../../passes/rewrite.js";

/** Both forms are off by two parts in a million here. */
const SERIES_LIMIT = 1 / 16;

const NO_LAYERS = new Set([...ALL_OPS].filter((op) => !isLayer(op)));

function behindExponentials(graph: Graph, nodes: readonly Node[]): Node[] {
  const exponentials = allNodes(graph).flatMap(({ op, outputs }) => (op === "exp" ? outputs : []));
  const following = valuesFollowing(graph, exponentials, NO_LAYERS);
  return nodes.filter(({ inputs: [x] }) => following.has(x));
}

export const keepSmallTangents: Pass = {
  name: "keep small tangents",
  run(graph) {
    const tangents = allNodes(graph).filter(({ op }) => op === "tanh");
    const mayBeTiny = new Set([...beforeLayers(graph, tangents), ...behindExponentials(graph, tangents)]);
    if (mayBeTiny.size === 0) return graph;
    return rewrite(graph, (b, { inputs: [x] }, node) => {
      if (!mayBeTiny.has(node)) return undefined;
      const series = b.mul(x, b.add(b.mul(b.mul(x, x), -1 / 3), 1));
      return b.select(b.less(b.abs(x), SERIES_LIMIT), series, b.tanh(x));
    });
  },
};
