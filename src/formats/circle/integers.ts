/** The integer kernels of `onert`'s CPU back end. Only those of int8 take a scale for each channel, and most are of uint8 alone. */
import { CPU_COSTS } from "../../passes/quantization/scheme.js";
import type { Builtin } from "../tflite/schema/builtins.js";
import type { IntegerTraits } from "../tflite/write/integers/index.js";
import type { IntegerKernels } from "../tflite/write/integers/kernels.js";

// biome-ignore format: one list
const IN_BOTH: readonly Builtin[] = [
  "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTH_TO_SPACE", "DEPTHWISE_CONV_2D", "MUL", "PAD", "RESHAPE",
  "SOFTMAX", "SQUEEZE", "SUB",
];

/** Among int8 kernels, `computeUnsigned` has these run in uint8. */
// biome-ignore format: one list
export const ONLY_UNSIGNED: readonly Builtin[] = [
  "FULLY_CONNECTED", "GATHER", "LOGISTIC", "MAX_POOL_2D", "MEAN", "RESIZE_BILINEAR", "SLICE", "SPLIT", "TANH", "TRANSPOSE",
];

const all = [...IN_BOTH, ...ONLY_UNSIGNED];

export const circleKernels: IntegerKernels = {
  int8: all,
  uint8: all,
  int16: [],
  sharingScale: ["FULLY_CONNECTED"],
  requantizes: () => false,
};

export const circleTraits: IntegerTraits = {
  levels: "int8",
  wide: "float",
  costs: CPU_COSTS,
  dynamicSpan: ({ op }) => (op === "linear" ? "symmetric row" : undefined),
};
