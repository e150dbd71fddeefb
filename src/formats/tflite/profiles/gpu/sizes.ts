/** The operators that are too large for the accelerator, which says nothing of it. */
import { countOf } from "../../../../graph/tensor.js";
import { isOneOf, type Operator, type OperatorTensor, operandsOf } from "../../operators/graph.js";
import type { Objection } from "../device/objections.js";
import { fitsTexture, MOST_WIDTH, TEXTURE_SIDE, tapsOf, usesTexture } from "./textures.js";
import { fitsGroups, fitsLayer, fitsReduction, MOST_GROUPS } from "./workgroups.js";

const isLayer = isOneOf("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL");
const isReduction = isOneOf("MEAN", "SUM", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD");

const sizesOf = (tensor: OperatorTensor | undefined) => tensor?.shape.map(Number) ?? [];

function hasEnoughGroups(operator: Operator): boolean {
  const [x, y] = [operator.inputs[0], operator.outputs[0]].map(sizesOf);
  const computed = [...operandsOf(operator), ...operator.outputs].filter(({ data }) => !data);
  if (!computed.map(sizesOf).every(fitsGroups)) return false;
  if (isLayer(operator)) return fitsLayer(y);
  return !isReduction(operator) || fitsReduction(x, y);
}

function weightsFit({ name, inputs, outputs, options }: Operator): boolean {
  const weights = sizesOf(inputs[1]);
  const result = sizesOf(outputs[0]);
  const kernel = weights.slice(1, -1);
  const [width, depth] = [result, weights].map((sizes) => sizes.at(-1) ?? 1);
  switch (name) {
    case "FULLY_CONNECTED":
      return !usesTexture(countOf(result) / width) || fitsTexture({ width, depth, taps: 1 });
    case "BATCH_MATMUL":
      return fitsTexture({ width, depth: countOf(weights.slice(-2)) / width, taps: countOf(weights.slice(0, -2)) });
    case "CONV_2D": {
      const { strideH = 1, strideW = 1, dilationHFactor = 1, dilationWFactor = 1 } = options;
      return fitsTexture({ width, depth, taps: tapsOf(kernel, [strideH, strideW, dilationHFactor, dilationWFactor]) });
    }
    case "TRANSPOSE_CONV":
      return fitsTexture({ width, depth, taps: countOf(kernel) });
    case "DEPTHWISE_CONV_2D":
      return width <= MOST_WIDTH && countOf(kernel) <= TEXTURE_SIDE;
    default:
      return true;
  }
}

export const objectionToSizes: Objection = (operator) => {
  if (!hasEnoughGroups(operator))
    return `an axis is so long that it may need more than ${MOST_GROUPS} groups of threads`;
  return weightsFit(operator) ? undefined : `the weights may not fit a texture of ${TEXTURE_SIDE} rows and columns`;
};
