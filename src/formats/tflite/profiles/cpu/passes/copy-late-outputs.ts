/**
 * LiteRT allocates the results of some operators only while they run, if their size is computed. Its Python binding
 * cannot read such a tensor when it is empty, so the model gives a copy.
 *
 *   output: WHERE(x)   →   CAST(WHERE(x))
 */
import { isStatic } from "../../../../../graph/shape.js";
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type Operator } from "../../../operators/graph.js";
import { sizingOperands } from "../late-sizes.js";

const isControlFlow = isOneOf("WHILE", "IF");

function allocatesLate(operator: Operator | undefined): boolean {
  if (!operator) return false;
  const sizes = sizingOperands(operator);
  if (operator.name === "RESHAPE") return !sizes[0]?.data;
  return sizes.length > 0 || isControlFlow(operator);
}

export const copyLateOutputs = subgraphPass("copy late outputs", (editor, index) => {
  if (index > 0) return;
  for (const [position, output] of editor.subgraph.outputs.entries()) {
    const mayBeEmpty = !isStatic(output.shape) || output.shape.includes(0);
    if (!mayBeEmpty || !allocatesLate(editor.producer(output))) continue;
    editor.setOutput(position, editor.atEnd().copy(output));
  }
});
