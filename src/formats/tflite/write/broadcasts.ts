/** Keeps XNNPACK from two faults that it has with broadcasts. Neither change computes anything. */
import * as D from "../../../graph/dim.js";
import type { Value } from "../../../graph/graph.js";
import { repeated, sameShape } from "../../../graph/shape.js";
import type { SubgraphWriter } from "./subgraph.js";

/** Whether `x` has as many elements as `result` at some sizes, and fewer at others. */
function sometimesAsLarge(x: Value, result: Value): boolean {
  const own = [...repeated(1, result.rank - x.rank), ...x.shape];
  return (
    !sameShape(own, result.shape) &&
    result.shape.every((size, axis) => typeof size !== "number" || D.same(size, own[axis]) || own[axis] !== 1)
  );
}

export function operandsOf(w: SubgraphWriter, inputs: readonly Value[], result: Value): readonly Value[] {
  if (inputs.length !== 2 || result.dtype !== "float32" || w.file.profile.runtime !== "litert") return inputs;
  // After a call at which an operand was as large as the result, XNNPACK goes on writing the result over it.
  // It does not if an op outside its partition reads that operand too.
  for (const x of inputs) if (x.producer && sometimesAsLarge(x, result)) w.readShape(x);
  // It may take an operand of one element for a scalar, and so lose the axes that only that operand has.
  const lone = inputs.findIndex(
    ({ shape, rank }, i) => D.product(shape) === 1 && rank > inputs[1 - i].rank && !inputs[1 - i].constant,
  );
  if (lone < 0) return inputs;
  const expand = (x: Value): Value =>
    x.rank === result.rank
      ? x
      : expand(w.op("EXPAND_DIMS", [x, w.ints(0)], { dtype: x.dtype, shape: [1, ...x.shape] }));
  return inputs.with(1 - lone, expand(inputs[1 - lone]));
}
