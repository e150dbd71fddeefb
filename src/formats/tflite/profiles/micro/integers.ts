/** TFLite Micro's integer kernels. Many microcontrollers have no unit for floats, so what is wide has 16 bits. */
import { EMBEDDED_COSTS } from "../../../../passes/quantization/scheme.js";
import type { Operator } from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";
import type { IntegerTraits } from "../../write/integers/index.js";
import type { IntegerKernels, LevelType } from "../../write/integers/kernels.js";
import { takesOneRow } from "./slice-wide-rows.js";

// biome-ignore format: one list
const IN_BOTH: readonly Builtin[] = [
  "ABS", "ADD", "AVERAGE_POOL_2D", "BATCH_MATMUL", "BROADCAST_TO", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D",
  "DYNAMIC_UPDATE_SLICE", "FILL", "FULLY_CONNECTED", "LEAKY_RELU", "LOGISTIC", "MAX_POOL_2D", "MAXIMUM", "MEAN", "MINIMUM", "MUL",
  "PAD", "PADV2", "RELU", "RELU6", "RESHAPE", "RESIZE_NEAREST_NEIGHBOR", "REVERSE_V2", "RSQRT", "SLICE", "SOFTMAX", "SPLIT",
  "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "SUB", "SUM", "TANH", "TRANSPOSE", "TRANSPOSE_CONV",
];

// biome-ignore format: one list
const IN_8_BITS: readonly Builtin[] = [
  "ARG_MAX", "ARG_MIN", "DEPTH_TO_SPACE", "GATHER", "HARD_SWISH", "MIRROR_PAD", "PRELU", "REDUCE_MAX", "REDUCE_MIN",
  "RESIZE_BILINEAR", "SPACE_TO_DEPTH",
];

/**
 * The 8-bit softmax stops the program where its exponentials add up to 512. That of 16 bits gives each class at least e⁻¹⁰ of the
 * largest share, which for 1,024 classes is 4% in all.
 */
const MOST_CLASSES = { int8: 511, uint8: 0, int16: 1024 };

function suitsKernel(operator: Operator, type: LevelType): boolean {
  if (operator.name === "SOFTMAX") return Number(operator.outputs[0].shape.at(-1)) <= MOST_CLASSES[type];
  return type !== "int16" || operator.name !== "GATHER" || takesOneRow(operator);
}

export const microKernels: IntegerKernels = {
  int8: [...IN_BOTH, ...IN_8_BITS],
  uint8: [],
  int16: [...IN_BOTH, "GATHER"],
  when: suitsKernel,
  requantizes: (from, to) => ![from, to].includes("uint8") || [from, to].includes("int8"),
};

export const microTraits: IntegerTraits = {
  levels: "int8",
  wide: "int16",
  carriesIntegers: true,
  costs: EMBEDDED_COSTS,
};
