/** LiteRT's integer kernels. XNNPACK takes most of those of 8 bits, and none of 16. */
import type { Node } from "../../../../graph/graph.js";
import { CPU_COSTS, type DynamicSpan } from "../../../../passes/quantization/scheme.js";
import type { Builtin } from "../../schema/builtins.js";
import type { IntegerTraits } from "../../write/integers/index.js";
import { type IntegerKernels, MOVING, requantizesInLiteRt } from "../../write/integers/kernels.js";

// biome-ignore format: one list
const COMPUTING: readonly Builtin[] = [
  "ADD", "ARG_MAX", "ARG_MIN", "AVERAGE_POOL_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "LEAKY_RELU", "LOGISTIC",
  "MEAN", "MUL", "RELU", "RESIZE_BILINEAR", "SHAPE", "SOFTMAX", "SUB", "TANH", "TRANSPOSE_CONV",
];

const except = (names: readonly Builtin[], ...lacking: Builtin[]) => names.filter((name) => !lacking.includes(name));

export const cpuKernels: IntegerKernels = {
  int8: [...MOVING, ...COMPUTING, "BATCH_MATMUL", "GELU", "HARD_SWISH", "PRELU", "RELU_N1_TO_1", "SUM"],
  uint8: [...except(MOVING, "DYNAMIC_UPDATE_SLICE", "FILL"), ...COMPUTING, "HARD_SWISH", "PRELU", "RELU_N1_TO_1"],
  int16: [...except(MOVING, "DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "TILE"), ...except(COMPUTING, "ARG_MAX", "ARG_MIN")],
  // XNNPACK takes the right operand's zero point for 0.
  takesGrids: ({ name }, grids) => name !== "BATCH_MATMUL" || grids[1].zero === 0,
  requantizes: requantizesInLiteRt,
};

function dynamicSpan(node: Node): DynamicSpan | undefined {
  if (node.op === "linear") return "row";
  return node.op === "conv" && node.attrs.groups === 1 && node.inputs[0].rank === 4 ? "item" : undefined;
}

export const cpuTraits: IntegerTraits = {
  levels: "int8",
  wide: "float",
  costs: CPU_COSTS,
  dynamicSpan,
  slow: ["HARD_SWISH", "PRELU", "SOFTMAX", "SUM"],
};
