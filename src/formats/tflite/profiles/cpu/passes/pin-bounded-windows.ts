/**
 * XNNPACK fuses a bound into the convolution or pooling before it and then fails, unless that has a second reader.
 *
 *   y = CONV_2D(x, w); MAXIMUM(y, -0.5)   →   the same, and SHAPE(y)
 */
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, operandsOf } from "../../../operators/graph.js";
import { pinner } from "../../../operators/pin.js";

const isBound = isOneOf("MAXIMUM", "MINIMUM", "RELU", "RELU6", "RELU_N1_TO_1");
const isWindow = isOneOf("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "MAX_POOL_2D", "AVERAGE_POOL_2D");

export const pinBoundedWindows = subgraphPass("pin bounded windows", (editor) => {
  const pin = pinner(editor);
  for (const operand of editor.operators.filter(isBound).flatMap(operandsOf)) {
    if (isWindow(editor.producer(operand)) && editor.uses(operand) === 1) pin(operand);
  }
});
