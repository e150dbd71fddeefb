/**
 * XNNPACK gives any value for a reduction over no elements. Where a dynamic size may be 0, the count selects the result.
 *
 *   reduce_sum(x[n])   →   select(n == 0, 0, reduce_sum(x))
 */
import * as D from "../../../../../graph/dim.js";
import { isFloat } from "../../../../../graph/dtype.js";
import type { Call } from "../../../../../graph/graph.js";
import { permute } from "../../../../../graph/shape.js";
import { rulePass } from "../../../../../passes/rewrite.js";

function mayReduceNothing(call: Call): call is Call<"reduce_sum" | "reduce_max" | "reduce_min"> {
  if (call.op !== "reduce_sum" && call.op !== "reduce_max" && call.op !== "reduce_min") return false;
  const [x] = call.inputs;
  return isFloat(x.dtype) && call.attrs.axes.some((axis) => !D.atMost(1, x.shape[axis]));
}

export const guardEmptyReductions = rulePass("guard empty reductions", mayReduceNothing, () => (b, call) => {
  if (!mayReduceNothing(call)) return undefined;
  const identity = { reduce_sum: 0, reduce_max: -Infinity, reduce_min: Infinity }[call.op];
  const count = b.count(permute(call.inputs[0].shape, call.attrs.axes));
  return b.select(b.equal(count, 0), identity, b.emit(call)[0]);
});
