/** The kernels of ONNX Runtime that fail on operands without elements, or are wrong for infinities or NaN. */
import { axisMapOf } from "../../../ops/axes/queries.js";
import { spatialAxes } from "../../../ops/windows.js";
import { emptySearch, type FragileKernels, passedStrands } from "../../../passes/empties/guard.js";
import type { ExtremeKernels } from "../../../passes/extremes/guard.js";
import { broadcastsToBatch } from "./lowerings.js";

export const fragileInOnnxRuntime: FragileKernels = (node) => {
  switch (node.op) {
    case "lstm":
    case "gru":
      return { strands: axisMapOf(node)?.operands[0]?.slice(1, 2), isCostly: true };
    case "top_k":
      return { strands: passedStrands(node) };
    case "arg_max":
      return emptySearch(node);
    case "conv":
    case "conv_transpose":
    case "max_pool":
    case "average_pool":
      return { strands: spatialAxes(node.attrs.layout, node.inputs[0].rank), isCostly: true };
    case "matmul":
      // With no terms to add, it leaves its result as the memory was.
      return { strands: broadcastsToBatch(node) ? undefined : [node.outputs[0].rank], isCostly: true };
    default:
      return undefined;
  }
};

export const extremesInOnnxRuntime: ExtremeKernels = {
  losesInfinity: ({ op }) => op === "max_pool" || op === "prelu",
  losesNaN: ({ op }) => ["erf", "reduce_max", "reduce_min", "lstm", "gru", "rnn"].includes(op),
};
