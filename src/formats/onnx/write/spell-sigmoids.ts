/**
 * ONNX Runtime's `Sigmoid` is right to about 1e-7 at any size, and 0 below -18. A logarithm needs all digits of a small
 * operand, so a sigmoid that leads to one is spelled out:
 *
 *     log(sigmoid(x))   →   log(1 / (exp(-x) + 1))
 */
import { isFloat } from "../../../graph/dtype.js";
import { type Graph, isControl, type OpName, regionsOf, type Value } from "../../../graph/graph.js";
import { definitionOf } from "../../../ops/index.js";
import type { Pass } from "../../../passes/capabilities.js";
import { rewrite } from "../../../passes/rewrite.js";

/** A small result of these comes from small operands. */
const KEEP_SMALL = new Set<OpName>([
  ...(["add", "sub", "mul", "div", "neg", "abs", "sqrt", "pow", "cast"] as const),
  ...(["reduce_sum", "reduce_mean", "reduce_prod"] as const),
]);

/** Adds the values of a graph that lead to a logarithm. At the edge of a region, all values count if one does. */
function trace(graph: Graph, logged: Set<Value>): void {
  const add = (values: readonly Value[]) => {
    for (const x of values) if (isFloat(x.dtype)) logged.add(x);
  };
  const hasAny = (values: readonly Value[]) => values.some((x) => logged.has(x));
  for (const node of graph.nodes.toReversed()) {
    const { moves, picks } = definitionOf(node);
    const passesOn = KEEP_SMALL.has(node.op) || moves || picks;
    if (node.op === "log" || (passesOn && hasAny(node.outputs))) add(node.inputs);
    if (!isControl(node)) continue;
    for (const region of regionsOf(node)) {
      if (hasAny(node.outputs)) add(region.outputs);
      trace(region, logged);
      if (hasAny(region.inputs)) add(node.inputs);
    }
  }
}

export const spellSigmoids: Pass = {
  name: "spell sigmoids",
  run(graph) {
    const logged = new Set<Value>();
    trace(graph, logged);
    if (![...logged].some(({ producer }) => producer?.op === "sigmoid")) return graph;
    return rewrite(graph, (b, call, { op, outputs: [y] }) =>
      op === "sigmoid" && logged.has(y) ? definitionOf(call).decompose?.(b, call.inputs, call.attrs) : undefined,
    );
  },
};
