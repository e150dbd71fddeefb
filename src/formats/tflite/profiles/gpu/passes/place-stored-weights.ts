/**
 * The accelerator widens small weights as it loads a layer: float16 behind a DEQUANTIZE, and int8 that the layer reads
 * directly. It computes in floats either way. Any other reader gets a float32 constant.
 *
 *   CONV_2D(x, DEQUANTIZE(q))   →   CONV_2D(x, q), for int8 around zero
 *   ADD(x, DEQUANTIZE(q))       →   ADD(x, the floats that q stands for)
 */
import { Tensor } from "../../../../../graph/tensor.js";
import { around } from "../../../../../ops/strided.js";
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type Operator, type OperatorTensor, type Quantization } from "../../../operators/graph.js";
import { constantTensor } from "../../../operators/list.js";
import { needsFloatWeights } from "../kernels.js";

const takesHalves = isOneOf("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV");
const takesIntegers = isOneOf("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "EMBEDDING_LOOKUP");

function asFloats(stored: Tensor, quantization: Quantization | undefined): Tensor {
  const { scale = [1], zeroPoint = [0], quantizedDimension = 0 } = quantization ?? {};
  const inner = scale.length > 1 ? around(stored.shape, quantizedDimension)[2] : 1;
  return Tensor.deferred("float32", stored.shape, () => {
    const values = stored.transient().numeric;
    return Tensor.generate("float32", stored.shape, (i) => {
      const channel = Math.floor(i / inner) % scale.length;
      return (values[i] - zeroPoint[channel]) * scale[channel];
    });
  });
}

function takesAsStored(reader: Operator, restored: OperatorTensor, { type, quantization }: OperatorTensor): boolean {
  if (reader.inputs[1] !== restored) return false;
  if (type === "FLOAT16") return takesHalves(reader);
  if (!takesIntegers(reader) || needsFloatWeights(reader)) return false;
  return type === "INT8" && !!quantization?.zeroPoint.every((point) => point === 0);
}

export const placeStoredWeights = subgraphPass("place stored weights", (editor) => {
  for (const operator of editor.operators.filter(isOneOf("DEQUANTIZE"))) {
    const [stored] = operator.inputs;
    const [y] = operator.outputs;
    if (!stored?.data) continue;
    const takers = editor.readers(y).filter((reader) => takesAsStored(reader, y, stored));
    if (takers.length < editor.uses(y)) {
      const floats = constantTensor(asFloats(stored.data, stored.quantization));
      editor.replace(operator, [editor.before(operator).declare(floats)]);
    } else if (stored.type === "INT8") editor.replace(operator, [stored]);
  }
});
