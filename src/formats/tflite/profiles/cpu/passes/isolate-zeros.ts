/**
 * XNNPACK knows that x·0 and 0/x are zero, follows that through later operators, and at a MAXIMUM or MINIMUM puts the
 * bare number in the tensor's place. The result then lacks the tensor's shape.
 *
 *   MAXIMUM(MUL(x[2, 4], 0), y[4])   →   MAXIMUM(CAST(MUL(x, 0)), y)
 */
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type Operator, type OperatorTensor, operandsOf } from "../../../operators/graph.js";
import { isFloatBinary } from "../broadcasts.js";
import { isolate, scalarOf } from "../isolate.js";

const isBound = isOneOf("MAXIMUM", "MINIMUM");

function givesZeros({ name, inputs: [x, y] }: Operator): boolean {
  if (name === "MUL") return scalarOf(x) === 0 || scalarOf(y) === 0;
  return name === "DIV" && scalarOf(x) === 0;
}

export const isolateZeros = subgraphPass("isolate zeros", (editor) => {
  const leadToBounds = new Set<OperatorTensor>();
  for (const operator of editor.operators.toReversed()) {
    if (!isBound(operator) && !operator.outputs.some((result) => leadToBounds.has(result))) continue;
    if (isFloatBinary(operator) && givesZeros(operator)) isolate(editor, operator);
    for (const operand of operandsOf(operator)) leadToBounds.add(operand);
  }
});
