/** What Vela, Arm's compiler, places on an Ethos-U55 or U65. The rules are those of its report of supported operators. */
import { countOf } from "../../../../graph/tensor.js";
import { type Operator, type OperatorTensor, operandsOf } from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";
import { hasDynamicSize, type Objection } from "../device/objections.js";
import { ethosKernels } from "./integers.js";

/** Those that other converters write, and this one does not. */
// biome-ignore format: one list
const FURTHER: readonly Builtin[] = [
  "ELU", "EXPAND_DIMS", "NEG", "PACK", "QUANTIZE", "RELU_0_TO_1", "REVERSE_V2", "SQUARED_DIFFERENCE",
  "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNPACK",
];

export const LIMITS = { stride: 3, paddedAverage: 8, classes: 127, meanLength: 4095, softmaxSide: 65535 };

const sizesOf = (tensor: OperatorTensor | undefined) => tensor?.shape.map(Number) ?? [];

/** It enlarges both sides alike, by 2, 4 or 8. */
export function canResize(
  from: readonly number[],
  to: readonly number[],
  mode: { corners: boolean; onlyDoubles: boolean },
): boolean {
  if (from.every((size) => size === 1) || `${from}` === `${to}`) return true;
  const ends = Number(mode.corners);
  const factors = from.flatMap((size, i) => (size === 1 && to[i] === 1 ? [] : (to[i] - ends) / (size - ends)));
  return factors.every((factor) => factor === factors[0]) && (mode.onlyDoubles ? [2] : [2, 4, 8]).includes(factors[0]);
}

/** Of an image of four axes it takes one at a time, and reduces the channels only where one side has a single position. */
export function canAverage(shape: readonly number[], axes: readonly number[]): boolean {
  const takesChannels = shape.length >= 3 && axes.includes(shape.length - 1);
  const isSingle = shape.slice(0, -3).every((size) => size === 1);
  return (
    isSingle &&
    axes.every((axis) => shape[axis] <= LIMITS.meanLength) &&
    (!takesChannels || shape.slice(-3).includes(1))
  );
}

function objectionToUse(operator: Operator): string | undefined {
  const { name, options, inputs, outputs } = operator;
  const shape = sizesOf(inputs[0]);
  if (name === "CONV_2D" || name === "DEPTHWISE_CONV_2D" || name === "MAX_POOL_2D" || name === "AVERAGE_POOL_2D") {
    const isPlain = name !== "DEPTHWISE_CONV_2D" && options.padding === "VALID";
    const stride = Math.max(options.strideH ?? 1, options.strideW ?? 1);
    if (stride > LIMITS.stride && !isPlain) return `it takes no stride above ${LIMITS.stride} here`;
  }
  if (name === "AVERAGE_POOL_2D" && options.padding !== "VALID") {
    const side = Math.max(options.filterHeight ?? 1, options.filterWidth ?? 1);
    if (side > LIMITS.paddedAverage) return `it pads no window of more than ${LIMITS.paddedAverage} positions`;
  }
  if (name === "RESIZE_BILINEAR" || name === "RESIZE_NEAREST_NEIGHBOR") {
    const mode = {
      corners: !!options.alignCorners,
      onlyDoubles: name === "RESIZE_BILINEAR" && !!options.halfPixelCenters,
    };
    if (!canResize(shape.slice(1, 3), sizesOf(outputs[0]).slice(1, 3), mode))
      return "it does not resize by this factor";
  }
  const axes = inputs[1]?.data?.numbers().map((axis) => (axis + shape.length) % shape.length) ?? [];
  if (name === "MEAN" && !canAverage(shape, axes)) return "it takes no mean over these axes";
  if (name === "ARG_MAX" && (axes[0] !== shape.length - 1 || shape[axes[0]] > LIMITS.classes)) {
    return `it looks only along the last axis, among at most ${LIMITS.classes} elements`;
  }
  if (name === "SOFTMAX" && Math.max(countOf(shape.slice(0, -1)), ...shape.slice(-1)) > LIMITS.softmaxSide)
    return `it takes at most ${LIMITS.softmaxSide} rows, and as many classes`;
  return undefined;
}

export const ethosObjection: Objection = (operator) => {
  const { name, customCode } = operator;
  if (customCode === "ethos-u") return undefined;
  const tensors = [...operandsOf(operator), ...operator.outputs];
  if (tensors.some(({ type }) => type.includes("FLOAT"))) return "it takes no floats";
  if (!ethosKernels.int8.includes(name) && !FURTHER.includes(name)) return "there is no such kernel";
  if (hasDynamicSize(operator)) return "it runs only at fixed sizes";
  const computed = tensors.filter((tensor) => !tensor.data && (name !== "ARG_MAX" || tensor !== operator.outputs[0]));
  if (computed.some(({ quantization }) => !quantization)) return "it takes only integers that have a scale";
  const isWide = computed.some(({ type }) => type === "INT16");
  if (isWide && ["BATCH_MATMUL", "ELU", "GELU"].includes(name)) return "it takes no int16";
  return objectionToUse(operator);
};
