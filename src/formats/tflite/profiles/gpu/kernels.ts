/** The kernels of LiteRT's GPU accelerator, by its source and by running them: what each takes, and gets right. */
import { countOf } from "../../../../graph/tensor.js";
import { isOneOf, isZeros, type Operator, type OperatorTensor, operandsOf } from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";
import { hasDynamicSize, type Objection } from "../device/objections.js";
import { FEW_PIXELS, LANES } from "./lanes.js";
import { MAX_RANK } from "./ops.js";
import { objectionToSizes } from "./sizes.js";

// biome-ignore format: one list
const BINARY = [
  "ADD", "ATAN2", "DIV", "EQUAL", "FLOOR_DIV", "FLOOR_MOD", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "LOGICAL_AND",
  "LOGICAL_OR", "MAXIMUM", "MINIMUM", "MUL", "NOT_EQUAL", "POW", "RIGHT_SHIFT", "SQUARED_DIFFERENCE", "SUB",
] as const;

/** These take integers and booleans too. */
// biome-ignore format: one list
const ANY_TYPE = new Set<Builtin>([
  ...BINARY, "ABS", "BITCAST", "CAST", "CONCATENATION", "DYNAMIC_UPDATE_SLICE", "EMBEDDING_LOOKUP", "GATHER", "LOGICAL_NOT", "NEG",
  "ONE_HOT", "PACK", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "RESHAPE", "REVERSE_V2", "SELECT",
  "SELECT_V2", "SIGN", "SLICE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK",
]);

// biome-ignore format: one list
const FLOAT_ONLY = new Set<Builtin>([
  "ADD_N", "ARG_MAX", "AVERAGE_POOL_2D", "BATCH_MATMUL", "CEIL", "CONV_2D", "COS", "CUMSUM", "DENSIFY", "DEPTH_TO_SPACE",
  "DEPTHWISE_CONV_2D", "DEQUANTIZE", "ELU", "EXP", "FLOOR", "FULLY_CONNECTED", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOG", "LOGISTIC",
  "LSTM", "MAX_POOL_2D", "MEAN", "MIRROR_PAD", "PAD", "PADV2", "PRELU", "QUANTIZE", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1",
  "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "ROUND", "RSQRT", "SIN", "SOFTMAX", "SPACE_TO_DEPTH", "SPLIT", "SPLIT_V", "SQRT",
  "SQUARE", "SUM", "TANH", "TOPK_V2", "TRANSPOSE_CONV",
]);

const CUSTOM = new Set(["Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D", "Resampler"]);

const isBinary = isOneOf(...BINARY);

/** How many tensors one kernel may read. WebGPU promises 8 buffers, and one of them takes the result. */
export const MOST_READ = 7;

/** Whether it may become a part of the kernel that computes an operand. */
// biome-ignore format: one list
export const isMerged: (operator: Operator) => boolean = isOneOf(
  ...BINARY, "ABS", "CAST", "CEIL", "COS", "ELU", "EXP", "FLOOR", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOG", "LOGICAL_NOT",
  "LOGISTIC", "NEG", "PRELU", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "ROUND", "RSQRT", "SIGN", "SIN", "SQRT", "SQUARE", "TANH",
);

const isOrdered = isOneOf("SUB", "DIV", "FLOOR_DIV", "FLOOR_MOD", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL");
const takesTwins = isOneOf("ADD", "MUL", "CONCATENATION");
const takesAnyConstant = isOneOf("SELECT_V2", "SELECT", "DEQUANTIZE", "DENSIFY", "PACK");
const needsImage = isOneOf("SLICE", "STRIDED_SLICE", "PAD", "PADV2", "MIRROR_PAD");

const dataSlotOf = ({ name }: Operator) => ({ SPLIT: 1, TRANSPOSE_CONV: 2 })[name as string] ?? 0;

const sizeOf = (tensor: OperatorTensor | undefined) => countOf(tensor?.shape.map(Number) ?? []);

export const repeatsOperand = (operator: Operator, slot: number): boolean => {
  const x = operator.inputs[slot];
  return !!x && !x.data && !takesTwins(operator) && operator.inputs.indexOf(x) < slot;
};

/** A scalar goes through a float on its way into the kernel. */
const EXACT_AS_FLOAT = 2 ** 24;

function misreadsInBinary(operator: Operator, constant: OperatorTensor, slot: number): boolean {
  const other = operator.inputs[1 - slot];
  if (other?.data) return slot === 0;
  if (sizeOf(constant) === 1) {
    const isLarge = constant.type === "INT32" && Math.abs(constant.data?.numeric[0] ?? 0) > EXACT_AS_FLOAT;
    return isLarge || constant.type === "BOOL";
  }
  const widensBatch = constant.shape.length === MAX_RANK && constant.shape[0] !== 1 && other?.shape[0] === 1;
  return widensBatch || (slot === 0 && constant.type === "INT32" && isOrdered(operator));
}

/** It takes zeros for padding, which is wrong along the channels. */
function misreadsInConcatenation(
  { inputs, options }: Operator<"CONCATENATION">,
  constant: OperatorTensor,
  slot: number,
): boolean {
  if (inputs.every((part) => part?.data)) return slot === 0;
  const isSpatial = constant.shape.length === MAX_RANK && (options.axis === 1 || options.axis === 2);
  return !isSpatial && isZeros(constant);
}

/** Whether the accelerator turns down a constant in this place, or gives wrong values for it. */
export function misreadsConstant(operator: Operator, slot: number): boolean {
  const x = operator.inputs[slot];
  if (!x?.data) return false;
  if (isBinary(operator)) return misreadsInBinary(operator, x, slot);
  if (operator.name === "CONCATENATION") return misreadsInConcatenation(operator, x, slot);
  if (takesAnyConstant(operator)) return false;
  if (operator.name === "BATCH_MATMUL") return slot === 0 || x.shape.length > 2;
  return slot === dataSlotOf(operator);
}

/** An output's shape is what its RESHAPE says, whatever is declared. */
function rankOf(operator: Operator, tensor: OperatorTensor): number {
  const given = operator.name === "RESHAPE" && tensor === operator.outputs[0] ? operator.inputs[1]?.data : undefined;
  return given?.size ?? tensor.shape.length;
}

function objectionToTensors(operator: Operator): string | undefined {
  const tensors = [...operandsOf(operator), ...operator.outputs];
  const computed = tensors.filter(({ data }) => !data);
  const isHeld = ({ type, quantization }: OperatorTensor) =>
    type === "FLOAT32" || type === "INT32" || type === "BOOL" || (!!quantization && /^U?INT8$/.test(type));
  const other = computed.find((tensor) => !isHeld(tensor));
  if (other) return `it takes no ${other.type.toLowerCase()}`;
  const data = operator.inputs[dataSlotOf(operator)];
  const isWhole = data?.type === "INT32" || data?.type === "BOOL";
  if (isWhole && !ANY_TYPE.has(operator.name)) return `it takes no ${data.type.toLowerCase()}`;
  if (tensors.some((tensor) => rankOf(operator, tensor) > MAX_RANK)) return `it takes at most ${MAX_RANK} axes`;
  if (needsImage(operator) && (data?.shape.length ?? 0) < 3) return "it takes only 3 or 4 axes";
  if (operator.inputs.some((_, slot) => repeatsOperand(operator, slot))) return "it takes no tensor twice";
  if (operator.inputs.some((_, slot) => misreadsConstant(operator, slot))) return "it fails on this constant operand";
  return hasDynamicSize(operator) ? "it runs only at fixed sizes" : undefined;
}

const WRONG = "it gives wrong values";

function losesGroups(x: OperatorTensor | undefined, weights: OperatorTensor | undefined): boolean {
  const area = (tensor: OperatorTensor) => Number(tensor.shape[1]) * Number(tensor.shape[2]);
  return !!x && !!weights && x.shape[3] !== weights.shape[3] && area(weights) === 1 && area(x) <= FEW_PIXELS;
}

/** With int8 weights, a 1 × 1 convolution runs as a dense layer, which knows of no strides or groups. */
export function needsFloatWeights({ name, inputs: [x, weights], options }: Operator): boolean {
  if (name !== "CONV_2D" || weights?.shape[1] !== 1 || weights.shape[2] !== 1) return false;
  return options.strideH !== 1 || options.strideW !== 1 || x?.shape[3] !== weights.shape[3];
}

function objectionToForm(operator: Operator): string | undefined {
  const {
    name,
    inputs: [x, y],
    options,
    version,
  } = operator;
  const hasSpareLanes = Number(x?.shape.at(-1)) % LANES !== 0;
  const lastAxis = (x?.shape.length ?? 0) - 1;
  const isAlongChannels = () => y?.data?.numbers().some((axis) => axis === -1 || axis === lastAxis);
  switch (name) {
    case "GATHER":
      return y?.shape.length === 1 && sizeOf(y) === 1 ? undefined : "it takes only a vector of one index";
    case "CONV_2D":
      if (x?.type === "FLOAT32" && y?.type === "INT8" && needsFloatWeights(operator))
        return `${WRONG} for 1 × 1 int8 weights with strides or groups`;
      return losesGroups(x, y) ? `${WRONG} for 1 × 1 groups over up to ${FEW_PIXELS} pixels` : undefined;
    case "DEQUANTIZE":
    case "TRANSPOSE_CONV":
      return version > 3 ? "it takes no version above 3" : undefined;
    case "STRIDED_SLICE":
      if (version > 2) return "it takes no version above 2";
      return options.shrinkAxisMask || options.newAxisMask || options.ellipsisMask
        ? "it adds and drops no axes"
        : undefined;
    case "TILE":
      return x?.type === "BOOL" ? "it takes no bool" : undefined;
    case "MIRROR_PAD":
      return options.mode === "SYMMETRIC" ? "it only reflects" : undefined;
    case "BATCH_MATMUL":
      if (y?.data) return undefined;
      if (options.adjY) return "it does not transpose its right operand";
      return `${x?.shape.slice(0, -2)}` === `${y?.shape.slice(0, -2)}` ? undefined : `${WRONG} where it broadcasts`;
    case "CUMSUM":
      if (x?.shape.length === MAX_RANK && x.shape[0] === 1 && y?.data?.numeric[0] === 0)
        return `${WRONG} along a batch of 1`;
      return options.exclusive || options.reverse ? `${WRONG} unless it is inclusive and runs forward` : undefined;
    case "ARG_MAX":
    case "REVERSE_V2":
      return hasSpareLanes && isAlongChannels()
        ? `${WRONG} along channels that are no multiple of ${LANES}`
        : undefined;
    default:
      return undefined;
  }
}

export const gpuObjection: Objection = (operator) => {
  const { name, customCode = "" } = operator;
  if (!ANY_TYPE.has(name) && !FLOAT_ONLY.has(name) && !CUSTOM.has(customCode)) return "there is no such kernel";
  return objectionToTensors(operator) ?? objectionToForm(operator) ?? objectionToSizes(operator);
};
