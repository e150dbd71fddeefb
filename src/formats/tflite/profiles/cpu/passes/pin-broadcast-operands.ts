/**
 * After a call at which an operand was as large as the result, XNNPACK goes on writing the result over it, also at
 * sizes where the operand is smaller. It does not if an operator outside its partition reads that operand too.
 *
 *   ADD(x[n, 1], y[n, m])   →   SHAPE(x); ADD(x, y)
 */
import type * as D from "../../../../../graph/dim.js";
import { repeated, type Shape, sameShape } from "../../../../../graph/shape.js";
import { subgraphPass } from "../../../operators/edit.js";
import { operandsOf } from "../../../operators/graph.js";
import { pinner } from "../../../operators/pin.js";
import { isFloatBinary } from "../broadcasts.js";

/** Whether `operand` has as many elements as `result` at some sizes, and fewer at others. */
function sometimesAsLarge(operand: Shape, result: Shape): boolean {
  const own = [...repeated(1, result.length - operand.length), ...operand];
  const mayMatch = (size: D.Dim, axis: number) => typeof size !== "number" || size === 1 || own[axis] !== 1;
  return !sameShape(own, result) && result.every(mayMatch);
}

export const pinBroadcastOperands = subgraphPass("pin broadcast operands", (editor) => {
  const pin = pinner(editor);
  for (const operator of editor.operators.filter(isFloatBinary)) {
    for (const operand of operandsOf(operator)) {
      if (editor.producer(operand) && sometimesAsLarge(operand.shape, operator.outputs[0].shape))
        pin(operand, operator);
    }
  }
});
