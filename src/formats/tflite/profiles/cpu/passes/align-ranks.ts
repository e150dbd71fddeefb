/**
 * XNNPACK may take an operand of one element for a scalar, and so lose the axes that only that operand has. The other
 * operand is given those axes too.
 *
 *   MUL(x[3], y[1, 1])   →   MUL(EXPAND_DIMS(x)[1, 3], y)
 */
import * as D from "../../../../../graph/dim.js";
import { subgraphPass } from "../../../operators/edit.js";
import { type OperatorTensor, operandsOf } from "../../../operators/graph.js";
import { isFloatBinary } from "../broadcasts.js";

const lacksAxes = (x: OperatorTensor, other: OperatorTensor) =>
  !x.data && x.shape.length < other.shape.length && D.product(other.shape) === 1;

export const alignRanks = subgraphPass("align ranks", (editor) => {
  for (const operator of editor.operators.filter(isFloatBinary)) {
    const operands = operandsOf(operator);
    const position = operands.findIndex((operand, i) => lacksAxes(operand, operands[1 - i]));
    if (position < 0) continue;
    const list = editor.before(operator);
    let x = operands[position];
    while (x.shape.length < operator.outputs[0].shape.length) {
      x = list.op("EXPAND_DIMS", [x, list.int32(0)], { type: x.type, shape: [1, ...x.shape] });
    }
    editor.update(operator, { inputs: operands.with(position, x) });
  }
});
