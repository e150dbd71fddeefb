/**
 * `onert` works out anew how ADD, SUB, MUL and DIV broadcast only when their result's shape changes. An operand whose
 * size may change while that stays is first spread to the result's shape, by a selection that always picks it.
 *
 *   ADD(x[3], y[n])   →   ADD(x, SELECT_V2(true, y, x))
 *
 * SELECT_V2 takes floats of up to four axes. For anything else, the size has to be fixed.
 */
import * as D from "../../../graph/dim.js";
import { fixedSize, type Shape } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { subgraphPass } from "../../tflite/operators/edit.js";
import { isOneOf, operandsOf } from "../../tflite/operators/graph.js";
import { constantTensor } from "../../tflite/operators/list.js";

/** An operand's dynamic sizes that the result's do not follow. Inputs that name a dimension alike agree on it. */
function looseSizes(operand: Shape, result: Shape): D.Dim[] {
  const followed = result.slice(result.length - operand.length).map(D.asDeclared);
  return operand.filter((size, axis) => typeof size !== "number" && !D.same(D.asDeclared(size), followed[axis]));
}

export const spreadOperands = subgraphPass("spread operands", (editor) => {
  for (const operator of editor.operators.filter(isOneOf("ADD", "SUB", "MUL", "DIV"))) {
    const operands = operandsOf(operator);
    const [result] = operator.outputs;
    const inputs = operands.map((operand, i) => {
      const [loose] = looseSizes(operand.shape, result.shape);
      if (loose === undefined) return operand;
      if (result.type !== "FLOAT32" || result.shape.length > 4)
        fixedSize(loose, "in Circle, a size that may broadcast");
      const always = constantTensor(Tensor.of("bool", [1], [true]));
      return editor.before(operator).op("SELECT_V2", [always, operand, operands[1 - i]], result);
    });
    if (inputs.some((input, i) => input !== operands[i])) editor.update(operator, { inputs });
  }
});
