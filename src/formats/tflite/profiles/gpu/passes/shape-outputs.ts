/**
 * The accelerator has no SQUEEZE, and no tensor of more than four axes.
 *
 *   SQUEEZE(x) to a scalar          →   RESHAPE(x, [])
 *   RESHAPE(x, [a, b, c, d, e])     →   RESHAPE(x, [a·b, c, d, e]), for an output
 *
 * Such an output is still declared with the source's shape. That is what `CompiledModel` reports, and its buffer has
 * the same bytes either way.
 */
import { subgraphPass } from "../../../operators/edit.js";
import { int32Vector } from "../../../operators/list.js";
import { mergedShape } from "../../device/interface.js";
import { MAX_RANK } from "../ops.js";

export const shapeOutputs = subgraphPass("shape outputs", (editor) => {
  for (const operator of editor.operators) {
    const [x] = operator.inputs;
    const [y] = operator.outputs;
    const onlyCopies = operator.name === "RESHAPE" || (operator.name === "CAST" && x?.type === y.type);
    const isTooDeep = onlyCopies && y.shape.length > MAX_RANK && editor.readers(y).length === 0;
    if (!isTooDeep && operator.name !== "SQUEEZE") continue;
    const newShape = mergedShape(y.shape.map(Number), MAX_RANK);
    // An empty list of sizes has no buffer, and would count as computed.
    const operands = newShape.length === 0 ? [x] : [x, int32Vector(newShape)];
    editor.replace(operator, [editor.before(operator).op("RESHAPE", operands, y, { newShape })]);
  }
});
