/**
 * `onert` frees a tensor after the last plain operator that reads it, though a loop or branch may read it later. So
 * those get a copy of each computed operand that is needed elsewhere too.
 *
 *   y = TANH(x); NEG(y); WHILE(y)   →   y = TANH(x); NEG(y); WHILE(CAST(y))
 */
import { subgraphPass } from "../../tflite/operators/edit.js";
import { isOneOf, type OperatorTensor, operandsOf } from "../../tflite/operators/graph.js";

export const copyRegionOperands = subgraphPass("copy region operands", (editor) => {
  const copies = new Map<OperatorTensor, OperatorTensor>();
  for (const operator of editor.operators.filter(isOneOf("WHILE", "IF"))) {
    const operands = operandsOf(operator);
    const shared = operands.filter((operand) => editor.producer(operand) && editor.uses(operand) > 1);
    if (shared.length === 0) continue;
    for (const operand of shared) if (!copies.has(operand)) copies.set(operand, editor.before(operator).copy(operand));
    editor.update(operator, { inputs: operands.map((operand) => copies.get(operand) ?? operand) });
  }
});
