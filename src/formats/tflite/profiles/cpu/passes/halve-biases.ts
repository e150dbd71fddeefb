/**
 * Stores the bias beside float16 weights as float16 too. XNNPACK takes the operator only then, and it runs three
 * times slower without.
 *
 *   CONV_2D(x, DEQUANTIZE(w), bias)   →   CONV_2D(x, DEQUANTIZE(w), DEQUANTIZE(bias as float16))
 *
 * A bias that float16 cannot hold stays.
 */
import { Tensor } from "../../../../../graph/tensor.js";
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type OperatorTensor } from "../../../operators/graph.js";
import { constantTensor } from "../../../operators/list.js";

const MAX_FLOAT16 = 65504;

/** Each takes its weights second, and its bias last. */
const hasBias = isOneOf("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "TRANSPOSE_CONV");

export const halveBiases = subgraphPass("halve biases", (editor) => {
  const halved = new Map<OperatorTensor, OperatorTensor>();
  for (const operator of editor.operators.filter(hasBias)) {
    const weights = editor.producer(operator.inputs[1]);
    const bias = operator.inputs.at(-1);
    if (weights?.name !== "DEQUANTIZE" || weights.inputs[0]?.type !== "FLOAT16" || !bias?.data) continue;
    const values = bias.data.numbers();
    if (!values.every((value) => Math.abs(value) <= MAX_FLOAT16)) continue;
    const stored = constantTensor(Tensor.of("float16", bias.data.shape, values));
    const restored = halved.get(bias) ?? editor.before(operator).op("DEQUANTIZE", [stored], bias);
    halved.set(bias, restored);
    editor.update(operator, { inputs: operator.inputs.with(-1, restored) });
  }
});
