/**
 * `onert` does not load a product whose left operand is constant, so that is computed.
 *
 *   BATCH_MATMUL(w, x)   →   BATCH_MATMUL(CAST(w), x)
 */
import { subgraphPass } from "../../tflite/operators/edit.js";
import { isOneOf, operandsOf } from "../../tflite/operators/graph.js";

export const copyConstantFactors = subgraphPass("copy constant factors", (editor) => {
  for (const product of editor.operators.filter(isOneOf("BATCH_MATMUL"))) {
    const [left, right] = operandsOf(product);
    if (left.data) editor.update(product, { inputs: [editor.before(product).copy(left), right] });
  }
});
