/** What a layer with weights gives is of an ordinary size, while a model's inputs can be anything. */
import { isOneOf, type Operator, type OperatorTensor } from "../../operators/graph.js";

const hasWeights = isOneOf(
  "FULLY_CONNECTED",
  "CONV_2D",
  "DEPTHWISE_CONV_2D",
  "CONV_3D",
  "TRANSPOSE_CONV",
  "DEQUANTIZE",
);
const isEmbedding = ({ name, inputs: [table] }: Operator) => name === "GATHER" && table?.data?.dtype === "float32";

export const isLayer = (operator: Operator): boolean => hasWeights(operator) || isEmbedding(operator);

/** The results of layers, and all that is computed from one. */
export function behindLayers(operators: readonly Operator[]): Set<OperatorTensor | undefined> {
  const found = new Set<OperatorTensor | undefined>();
  for (const operator of operators) {
    if (isLayer(operator) || operator.inputs.some((x) => found.has(x))) for (const y of operator.outputs) found.add(y);
  }
  return found;
}
