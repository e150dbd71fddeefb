/** How each builtin treats the scales of its integers, and which of them a runtime has. */
import { BYTES, type DType } from "../../../../graph/dtype.js";
import { type Grid, sameGrid } from "../../../../passes/quantization/grid.js";
import {
  isOneOf,
  type Operator,
  type OperatorTensor,
  operandsOf,
  type ShapedType,
  tensorTypeOf,
} from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";

export const LEVEL_TYPES = ["int8", "uint8", "int16"] as const;
export type LevelType = (typeof LEVEL_TYPES)[number];

export type IntegerKernels = Readonly<Record<LevelType, readonly Builtin[]>> & {
  /** Any further condition on an operator, which is given in floats. */
  readonly when?: (operator: Operator, type: LevelType) => boolean;
  /** Any condition on the grids of the operands of one that computes. */
  takesGrids?(operator: Operator, grids: readonly Grid[]): boolean;
  /** Whether QUANTIZE takes integers of the one type to the other. */
  requantizes(from: DType, to: DType): boolean;
  /** The layers that take only one scale for all their weights. */
  readonly sharingScale?: readonly Builtin[];
};

/** LiteRT 2.1.2 turns int16 into int8, and not the other way round. */
export const requantizesInLiteRt = (from: DType, to: DType): boolean =>
  from === "int16" ? to !== "uint8" : to !== "int16";

export const hasKernel = (kernels: IntegerKernels, operator: Operator, { dtype }: Pick<Grid, "dtype">): boolean =>
  LEVEL_TYPES.some(
    (type) => type === dtype && kernels[type].includes(operator.name) && (kernels.when?.(operator, type) ?? true),
  );

/**
 * These give some of their operands' levels, so it makes no difference whether the rounding comes before or after.
 * RELU6 is among them because TFLite Micro's takes its result's scale for its operand's.
 */
// biome-ignore format: one list
export const MOVING: readonly Builtin[] = [
  "BROADCAST_TO", "CONCATENATION", "DEPTH_TO_SPACE", "DYNAMIC_UPDATE_SLICE", "EXPAND_DIMS", "FILL", "GATHER", "GATHER_ND",
  "MAX_POOL_2D", "MAXIMUM", "MINIMUM", "MIRROR_PAD", "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN", "RELU6", "RESHAPE",
  "RESIZE_NEAREST_NEIGHBOR", "REVERSE_V2", "SLICE", "SPACE_TO_DEPTH", "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE",
  "TRANSPOSE",
];

export const moves = (operator: Operator): boolean => MOVING.includes(operator.name);
/** These round their result to their operand's grid. */
export const averages = isOneOf("AVERAGE_POOL_2D", "RESIZE_BILINEAR");
/** These give no floats. */
export const onlyReads = isOneOf("SHAPE", "ARG_MAX", "ARG_MIN");
/** Each takes its weights second, and its bias last. */
export const isLayer = isOneOf("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV");

export const floatOperands = (operator: Operator): OperatorTensor[] =>
  operandsOf(operator).filter(({ type }) => type === "FLOAT32");

/** A function that is bounded has its bounds at the ends of the integers. */
export function fixedGrid({ name }: Operator, dtype: Grid["dtype"]): Grid | undefined {
  if (name !== "LOGISTIC" && name !== "SOFTMAX" && name !== "TANH") return undefined;
  if (dtype === "int16") return { dtype, scale: 2 ** -15, zero: 0 };
  const lowest = dtype === "int8" ? -128 : 0;
  return name === "TANH" ? { dtype, scale: 2 ** -7, zero: lowest + 128 } : { dtype, scale: 2 ** -8, zero: lowest };
}

/** The grid of a tensor that has one scale. */
export function gridOfTensor({ type, quantization }: ShapedType): Grid | undefined {
  const dtype = LEVEL_TYPES.find((candidate) => tensorTypeOf(candidate) === type);
  if (!dtype || quantization?.scale.length !== 1) return undefined;
  return { dtype, scale: quantization.scale[0], zero: quantization.zeroPoint[0] };
}

export const isOnGrid = (tensor: ShapedType | undefined, grid: Grid): boolean =>
  sameGrid(grid, tensor && gridOfTensor(tensor));

export const onGrid = ({ shape }: Pick<ShapedType, "shape">, { dtype, scale, zero }: Grid): ShapedType => ({
  type: tensorTypeOf(dtype),
  shape,
  quantization: { scale: [scale], zeroPoint: [zero], quantizedDimension: 0 },
});

/** The same floats in the other type of 8 bits. */
export function inTypeOf(other: Grid, grid: Grid): Grid | undefined {
  if (other.dtype === grid.dtype) return grid;
  if (BYTES[other.dtype] > 1 || BYTES[grid.dtype] > 1) return undefined;
  return { ...grid, dtype: other.dtype, zero: grid.zero + (other.dtype === "uint8" ? 128 : -128) };
}

/** What the runtimes' kernels take: a scale that is a normal number, and for 16 bits a zero point of 0. */
export const isUsable = ({ dtype, scale, zero }: Grid): boolean =>
  LEVEL_TYPES.some((type) => type === dtype) &&
  scale >= 2 ** -100 &&
  scale < 2 ** 100 &&
  (dtype !== "int16" || zero === 0);
