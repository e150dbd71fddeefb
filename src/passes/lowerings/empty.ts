/** Kernels fail or give wrong values when they reduce over no elements. Where that is known, so is the result. */
import * as D from "../../graph/dim.js";
import { extremes, isFloat } from "../../graph/dtype.js";
import type { Call, Node } from "../../graph/graph.js";
import { isStatic, permute } from "../../graph/shape.js";
import { rulePass } from "../rewrite.js";

function emptyResult({ op, inputs: [x], outputs: [y] }: Node): number | bigint | undefined {
  if (!x?.shape.includes(0) || !isStatic(y.shape)) return undefined;
  if (op === "reduce_sum" || op === "reduce_any" || op === "matmul") return 0;
  if (op === "reduce_prod" || op === "reduce_all") return 1;
  if (op === "reduce_mean") return isFloat(x.dtype) ? Number.NaN : 0;
  return op === "reduce_max" || op === "reduce_min" ? extremes(x.dtype)[Number(op === "reduce_min")] : undefined;
}

export const foldEmptyReductions = rulePass(
  "fold empty reductions",
  (node) => emptyResult(node) !== undefined,
  () => (b, _, node) => {
    const [fill, [{ shape, dtype }]] = [emptyResult(node), node.outputs];
    return fill === undefined ? undefined : b.full(shape, fill, dtype);
  },
);

function mayReduceNothing(call: Call): call is Call<"reduce_sum" | "reduce_max" | "reduce_min"> {
  if (call.op !== "reduce_sum" && call.op !== "reduce_max" && call.op !== "reduce_min") return false;
  const [x] = call.inputs;
  return isFloat(x.dtype) && call.attrs.axes.some((axis) => !D.atMost(1, x.shape[axis]));
}

/** Where it depends on a dynamic size, the count of elements selects the result. */
export const guardEmptyReductions = rulePass("guard empty reductions", mayReduceNothing, () => (b, call) => {
  if (!mayReduceNothing(call)) return undefined;
  const identity = { reduce_sum: 0, reduce_max: -Infinity, reduce_min: Infinity }[call.op];
  const count = b.count(permute(call.inputs[0].shape, call.attrs.axes));
  return b.select(b.equal(count, 0), identity, b.emit(call)[0]);
});
