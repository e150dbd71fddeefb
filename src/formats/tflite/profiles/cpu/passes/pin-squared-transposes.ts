/**
 * XNNPACK changes the TRANSPOSE before a product's right operand to suit its kernels, if only that product reads it.
 * It overlooks that the left operand may be the same tensor.
 *
 *   t = TRANSPOSE(x); BATCH_MATMUL(t, t)   →   the same, and SHAPE(t)
 */
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, operandsOf } from "../../../operators/graph.js";
import { pinner } from "../../../operators/pin.js";

export const pinSquaredTransposes = subgraphPass("pin squared transposes", (editor) => {
  const pin = pinner(editor);
  for (const product of editor.operators.filter(isOneOf("BATCH_MATMUL", "FULLY_CONNECTED"))) {
    const [left, right] = operandsOf(product);
    if (left === right && editor.producer(right)?.name === "TRANSPOSE") pin(right);
  }
});
