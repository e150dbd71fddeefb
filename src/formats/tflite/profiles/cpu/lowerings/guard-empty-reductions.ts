/**
 * XNNPACK gives any value for a reduction over no elements. Where a dynamic size may be 0, the count selects the result.
 *
 *   reduce_sum(x[n])   →   select(n == 0, 0, reduce_sum(x))
 */
import * as D from "../../../../../graph/dim.js";
import { isFloat } from "../../../../../graph/dtype.js";
import { allNodes, type Call } from "../../../../../graph/graph.js";
import { permute } from "../../../../../graph/shape.js";
import { Emptiness } from "../../../../../passes/empties/emptiness.js";
import { rulePass } from "../../../../../passes/rewrite.js";

const OF_NOTHING = { reduce_sum: 0, reduce_max: -Infinity, reduce_min: Infinity, reduce_mean: Number.NaN };

function mayReduceNothing(call: Call): call is Call<keyof typeof OF_NOTHING> {
  if (!isReduction(call)) return false;
  const [x] = call.inputs;
  return isFloat(x.dtype) && call.attrs.axes.some((axis) => !D.atMost(1, x.shape[axis]));
}

const isReduction = (call: Call): call is Call<keyof typeof OF_NOTHING> => Object.hasOwn(OF_NOTHING, call.op);

export const guardEmptyReductions = rulePass("guard empty reductions", mayReduceNothing, (graph) => {
  const emptiness = new Emptiness(allNodes(graph));
  return (b, call, node) => {
    if (!mayReduceNothing(call)) return undefined;
    // Image networks take a mean in every block, over sizes without which their windows cannot run.
    const sizes = permute(node.inputs[0].shape, call.attrs.axes);
    if (call.op === "reduce_mean" && !sizes.some((size) => emptiness.mayBeEmpty(size))) return undefined;
    const count = b.count(permute(call.inputs[0].shape, call.attrs.axes));
    return b.select(b.equal(count, 0), OF_NOTHING[call.op], b.emit(call)[0]);
  };
});
