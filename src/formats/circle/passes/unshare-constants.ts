/**
 * Where a plain operator and a loop or branch read one constant tensor, `onert` may fail to prepare the model, with
 * "the types of operands are mismatched". So the loop gets a tensor of its own, over the same bytes.
 */
import { subgraphPass } from "../../tflite/operators/edit.js";
import { isOneOf, type OperatorTensor } from "../../tflite/operators/graph.js";

const hasRegions = isOneOf("WHILE", "IF");

export const unshareConstants = subgraphPass("unshare constants", (editor) => {
  const isShared = (x: OperatorTensor | undefined): x is OperatorTensor =>
    !!x?.data && !editor.readers(x).every(hasRegions);
  for (const operator of editor.operators.filter(hasRegions)) {
    if (!operator.inputs.some(isShared)) continue;
    editor.update(operator, { inputs: operator.inputs.map((x) => (isShared(x) ? { ...x } : x)) });
  }
});
