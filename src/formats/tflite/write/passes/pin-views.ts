/**
 * LiteRT lets an operator overwrite its operand if that, and the first tensor in the same memory, each have one reader.
 * It does not look at the tensors between them, so here `z` destroys `y` unless `view` gets a second reader:
 *
 *   y = ADD(first, 1); view = RESHAPE(y); z = MUL(view, 3); SUB(z, y)   →   the same, and SHAPE(view)
 */
import { subgraphPass } from "../../operators/edit.js";
import { isOneOf, type OperatorTensor, operandsOf } from "../../operators/graph.js";
import { pinner } from "../../operators/pin.js";

const isView = isOneOf("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "BITCAST");
const worksInPlace = isOneOf("ADD", "SUB", "MUL", "DIV", "SOFTMAX", "DYNAMIC_UPDATE_SLICE");

export const pinViews = subgraphPass("pin views", (editor) => {
  const pin = pinner(editor);
  const hasOneReader = (tensor: OperatorTensor) => editor.uses(tensor) === 1;
  /** Tensors that may lie in the memory of an earlier one. */
  const borrowing = new Set<OperatorTensor>();
  /** Views of such a tensor, which something else reads too, or which is an output. */
  const aliased = new Set<OperatorTensor>();
  for (const operator of editor.operators) {
    const operands = operandsOf(operator);
    const [first] = operands;
    const [result] = operator.outputs;
    if (isView(operator)) {
      if (aliased.has(first) || (borrowing.has(first) && !hasOneReader(first))) aliased.add(result);
      borrowing.add(result);
    } else if (worksInPlace(operator)) {
      const overwritten = operator.name === "DYNAMIC_UPDATE_SLICE" ? [first] : operands;
      for (const operand of overwritten) if (aliased.has(operand) && hasOneReader(operand)) pin(operand);
      borrowing.add(result);
    }
  }
});
