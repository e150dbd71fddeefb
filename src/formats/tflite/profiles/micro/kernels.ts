/** TFLite Micro's kernels, by its source and by running them: what each is registered as, and what it takes. */
import { type Operator, operandsOf } from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";
import type { TensorType } from "../../schema/options.js";
import { hasDynamicSize, type Objection } from "../device/objections.js";
import { MOST_JOINED } from "./ops.js";

const FLOAT: readonly TensorType[] = ["FLOAT32"];
const FLOAT_OR_INT8: readonly TensorType[] = [...FLOAT, "INT8"];
const QUANTIZABLE: readonly TensorType[] = [...FLOAT_OR_INT8, "INT16"];
const NUMBERS: readonly TensorType[] = [...QUANTIZABLE, "INT32"];
const MOVABLE: readonly TensorType[] = [...NUMBERS, "INT64", "BOOL"];
const ANY: readonly TensorType[] = [...MOVABLE, "UINT8", "UINT32", "RESOURCE"];

/** The builtins, by the types that their data may have. */
// biome-ignore format: one list to a line
const KERNELS: readonly (readonly [readonly TensorType[], readonly Builtin[]])[] = [
  [FLOAT, ["CEIL", "COS", "EXP", "FLOOR", "FLOOR_DIV", "FLOOR_MOD", "L2_POOL_2D", "LOG", "NEG", "ROUND", "SIN", "SQRT", "SQUARE"]],
  [FLOAT_OR_INT8, ["ADD_N", "ARG_MAX", "ARG_MIN", "BATCH_TO_SPACE_ND", "CUMSUM", "DEPTH_TO_SPACE", "ELU", "EMBEDDING_LOOKUP", "GATHER", "GATHER_ND", "HARD_SWISH", "L2_NORMALIZATION", "LOG_SOFTMAX", "MIRROR_PAD", "RESIZE_BILINEAR", "SPACE_TO_BATCH_ND", "SPACE_TO_DEPTH", "SVDF"]],
  [QUANTIZABLE, ["ABS", "AVERAGE_POOL_2D", "BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "EXPAND_DIMS", "FULLY_CONNECTED", "LEAKY_RELU", "LOGISTIC", "MAX_POOL_2D", "MEAN", "PRELU", "REDUCE_MAX", "REDUCE_MIN", "RELU", "RELU6", "RESIZE_NEAREST_NEIGHBOR", "RSQRT", "SELECT_V2", "SOFTMAX", "SUM", "TANH", "TRANSPOSE", "TRANSPOSE_CONV", "UNIDIRECTIONAL_SEQUENCE_LSTM"]],
  [NUMBERS, ["ADD", "DIV", "DYNAMIC_UPDATE_SLICE", "FILL", "MUL", "PAD", "PADV2", "SPLIT", "SPLIT_V", "SQUARED_DIFFERENCE", "SUB", "UNPACK"]],
  [[...NUMBERS, "INT64"], ["BROADCAST_ARGS", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "MAXIMUM", "MINIMUM", "PACK", "ZEROS_LIKE"]],
  [[...NUMBERS, "BOOL"], ["STRIDED_SLICE"]],
  [[...NUMBERS, "BOOL", "UINT32"], ["CAST"]],
  [[...NUMBERS, "UINT8"], ["QUANTIZE"]],
  [["INT8", "INT16", "UINT8"], ["DEQUANTIZE"]],
  [["BOOL"], ["LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR", "REDUCE_ALL"]],
  [MOVABLE, ["CONCATENATION", "EQUAL", "NOT_EQUAL", "SLICE"]],
  [ANY, ["ASSIGN_VARIABLE", "BROADCAST_TO", "CALL_ONCE", "IF", "READ_VARIABLE", "RESHAPE", "REVERSE_V2", "SHAPE", "SQUEEZE", "VAR_HANDLE", "WHILE"]],
];

const typesOf = new Map(KERNELS.flatMap(([types, names]) => names.map((name) => [name, types])));

/** The custom operators that come with it. */
const CUSTOM = /^(ethos-u|TFLite_Detection_PostProcess|CIRCULAR_BUFFER|TFLM_DECODE|Signal\w+)$/;

/** Where the data is not the first operand. */
const DATA_SLOTS: Partial<Record<Builtin, number>> = {
  EMBEDDING_LOOKUP: 1,
  FILL: 1,
  SELECT_V2: 1,
  SPLIT: 1,
  TRANSPOSE_CONV: 2,
};

/** Past these it fails, or ends the program. */
const MAX_RANKS: Partial<Record<Builtin, number>> = {
  BROADCAST_TO: 5,
  DIV: 5,
  MAXIMUM: 5,
  MINIMUM: 5,
  PAD: 5,
  PADV2: 5,
  SELECT_V2: 5,
  SLICE: 5,
  STRIDED_SLICE: 4,
  TRANSPOSE: 5,
};

const HAS_WEIGHTS = new Set<Builtin>(["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL"]);

function objectionToOperands(operator: Operator): string | undefined {
  const { name, inputs } = operator;
  const [x, y] = inputs;
  if (name === "CAST" && !typesOf.get(name)?.some((type) => type === operator.outputs[0].type)) {
    return `it gives no ${operator.outputs[0].type.toLowerCase()}`;
  }
  if ((name === "GATHER" || name === "GATHER_ND") && y?.type !== "INT32") return "it takes only int32 indices";
  if (name === "CONCATENATION" && inputs.length > MOST_JOINED) return `it takes at most ${MOST_JOINED} operands`;
  if (name === "DEQUANTIZE" && (x?.quantization?.scale.length ?? 0) > 1) {
    return "it gives wrong values, as it takes the first channel's scale for all";
  }
  const isHybrid = HAS_WEIGHTS.has(name) && x?.type === "FLOAT32" && y?.type !== "FLOAT32";
  return isHybrid ? "it takes no integer weights beside float data" : undefined;
}

export const microObjection: Objection = (operator) => {
  const { name, inputs, customCode = "" } = operator;
  if (name === "CUSTOM" && CUSTOM.test(customCode)) return undefined;
  const types = typesOf.get(name);
  if (!types) return "there is no such kernel";
  const data = inputs[DATA_SLOTS[name] ?? 0];
  if (data && !types.some((type) => type === data.type)) return `it takes no ${data.type.toLowerCase()}`;
  const maxRank = MAX_RANKS[name] ?? Infinity;
  if ([...operandsOf(operator), ...operator.outputs].some(({ shape }) => shape.length > maxRank)) {
    return `it takes at most ${maxRank} axes`;
  }
  return objectionToOperands(operator) ?? (hasDynamicSize(operator) ? "it runs only at fixed sizes" : undefined);
};

/** Where a method's name is not the builtin's with each word capitalised. */
const ODD_METHODS: Partial<Record<Builtin, string>> = {
  BATCH_MATMUL: "AddBatchMatMul",
  CUMSUM: "AddCumSum",
  PADV2: "AddPadV2",
};

const capitalized = (word: string) => (/^\d/.test(word) ? word : word[0] + word.slice(1).toLowerCase());

/** The method of `MicroMutableOpResolver` that registers a builtin. */
export const methodFor = (name: Builtin): string =>
  ODD_METHODS[name] ?? `Add${name.split("_").map(capitalized).join("")}`;
