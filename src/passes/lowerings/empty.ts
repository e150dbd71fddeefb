/** Kernels fail or give wrong values when they reduce over no elements. Where that is known, so is the result. */
import { extremes, isFloat } from "../../graph/dtype.js";
import type { Node } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import { rulePass } from "../rewrite.js";

function emptyResult({ op, inputs: [x], outputs: [y] }: Node): number | bigint | undefined {
  if (!x?.shape.includes(0) || !isStatic(y.shape)) return undefined;
  if (op === "reduce_sum" || op === "reduce_any" || op === "matmul") return 0;
  // This can only stand where nothing runs it. A runtime that folds constants would fail on it all the same.
  if (op === "gather" && !y.shape.includes(0) && y.dtype !== "string") return 0;
  if (op === "reduce_prod" || op === "reduce_all") return 1;
  if (op === "reduce_mean") return isFloat(x.dtype) ? Number.NaN : 0;
  const [lowest, highest] = extremes(x.dtype);
  if (op === "reduce_max") return lowest;
  return op === "reduce_min" ? highest : undefined;
}

export const foldEmptyReductions = rulePass(
  "fold empty reductions",
  (node) => emptyResult(node) !== undefined,
  () => (b, _, node) => {
    const fill = emptyResult(node);
    const [{ shape, dtype }] = node.outputs;
    return fill === undefined ? undefined : b.full(shape, fill, dtype);
  },
);
