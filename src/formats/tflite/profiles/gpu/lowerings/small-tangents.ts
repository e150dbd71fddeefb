/**
 * A driver may compute `tanh` from exponentials, which is right to about 1e-7 at any size and gives 0 below that. What a layer
 * gives is of an ordinary size, but a model's inputs can be tiny. For values that come from those, a series takes the small ones:
 *
 *   tanh(x)   →   select(|x| < 1/16, x - x³/3, tanh(x))
 */
import { allNodes, hasOp } from "../../../../../graph/graph.js";
import type { Pass } from "../../../../../passes/capabilities.js";
import { ALL_OPS, isLayer, valuesFollowing } from "../../../../../passes/leading-to.js";
import { rewrite } from "../../../../../passes/rewrite.js";

/** Both forms are off by two parts in a million here. */
const SERIES_LIMIT = 1 / 16;

export const keepSmallTangents: Pass = {
  name: "keep small tangents",
  run(graph) {
    if (!hasOp(graph, "tanh")) return graph;
    const nodes = allNodes(graph);
    const results = nodes.filter(({ op }) => isLayer(op)).flatMap(({ outputs }) => outputs);
    const layered = valuesFollowing(graph, results, ALL_OPS);
    const raw = new Set(nodes.filter(({ op, inputs: [x] }) => op === "tanh" && !layered.has(x)));
    if (raw.size === 0) return graph;
    return rewrite(graph, (b, { inputs: [x] }, node) => {
      if (!raw.has(node)) return undefined;
      const series = b.mul(x, b.add(b.mul(b.mul(x, x), -1 / 3), 1));
      return b.select(b.less(b.abs(x), SERIES_LIMIT), series, b.tanh(x));
    });
  },
};
