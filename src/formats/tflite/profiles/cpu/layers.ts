/** What a layer with weights gives is of an ordinary size, while a model's inputs can be anything. */
import { type TensorSet, tensorsFollowing } from "../../operators/following.js";
import { isOneOf, type Operator } from "../../operators/graph.js";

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
export const behindLayers = (operators: readonly Operator[]): TensorSet =>
  tensorsFollowing(operators, { startsAt: isLayer });
