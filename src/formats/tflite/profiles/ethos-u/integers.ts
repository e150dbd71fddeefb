/** The integer kernels that Ethos-U has and that LiteRT has too, so that a file can be measured before it is compiled. */
import { EMBEDDED_COSTS } from "../../../../passes/quantization/scheme.js";
import type { Builtin } from "../../schema/builtins.js";
import type { IntegerTraits } from "../../write/integers/index.js";
import { type IntegerKernels, requantizesInLiteRt } from "../../write/integers/kernels.js";

// biome-ignore format: one list
const IN_BOTH: readonly Builtin[] = [
  "ABS", "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "EXP", "FULLY_CONNECTED", "LEAKY_RELU", "LOG",
  "LOGISTIC", "MAX_POOL_2D", "MAXIMUM", "MEAN", "MINIMUM", "MIRROR_PAD", "MUL", "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN", "RELU",
  "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "RSQRT", "SLICE", "SOFTMAX", "SPLIT", "SPLIT_V", "SQUEEZE",
  "STRIDED_SLICE", "SUB", "SUM", "TANH", "TRANSPOSE", "TRANSPOSE_CONV",
];

const IN_8_BITS: readonly Builtin[] = [...IN_BOTH, "ARG_MAX", "HARD_SWISH", "PRELU", "RELU_N1_TO_1", "TILE"];

export const ethosKernels: IntegerKernels = {
  int8: [...IN_8_BITS, "BATCH_MATMUL", "GELU"],
  uint8: IN_8_BITS.filter((name) => !["ABS", "EXP", "LOG", "RSQRT"].includes(name)),
  int16: IN_BOTH,
  requantizes: requantizesInLiteRt,
};

export const ethosTraits: IntegerTraits = {
  levels: "int8",
  wide: "int16",
  onlyIntegers: true,
  neverWidens: true,
  costs: EMBEDDED_COSTS,
};
