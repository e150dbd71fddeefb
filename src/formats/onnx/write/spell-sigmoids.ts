/**
 * ONNX Runtime's `Sigmoid` is right to about 1e-7 at any size, and 0 below -18. A logarithm needs all digits of a small
 * operand, so a sigmoid that leads to one is spelled out:
 *
 *     log(sigmoid(x))   →   log(1 / (exp(-x) + 1))
 */
import { hasOp, type OpName } from "../../../graph/graph.js";
import { definitionOf } from "../../../ops/index.js";
import type { Pass } from "../../../passes/capabilities.js";
import { valuesLeadingTo, valuesReadBy } from "../../../passes/leading-to.js";
import { rewrite } from "../../../passes/rewrite.js";

/** A small result of these comes from small operands. */
const KEEP_SMALL = new Set<OpName>([
  ...(["add", "sub", "mul", "div", "neg", "abs", "sqrt", "pow", "cast"] as const),
  ...(["reduce_sum", "reduce_mean", "reduce_prod"] as const),
]);

export const spellSigmoids: Pass = {
  name: "spell sigmoids",
  run(graph) {
    if (!hasOp(graph, "sigmoid")) return graph;
    const operands = valuesReadBy(graph, ({ op }) => op === "log");
    const logged = valuesLeadingTo(graph, operands, KEEP_SMALL);
    if (![...logged].some(({ producer }) => producer?.op === "sigmoid")) return graph;
    return rewrite(graph, (b, call, { op, outputs: [y] }) =>
      op === "sigmoid" && logged.has(y) ? definitionOf(call).decompose?.(b, call.inputs, call.attrs) : undefined,
    );
  },
};
