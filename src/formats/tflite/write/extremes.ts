/** What the builtin kernels of LiteRT, TFLite Micro and `onert` all do to infinities and NaN. */
import type { OpName } from "../../../graph/graph.js";
import type { ExtremeKernels } from "../../../passes/extremes/guard.js";

/** They apply an activation's range, which without an activation is the finite floats, or start a maximum from its end. */
// biome-ignore format: one list
const CLAMPING = new Set<OpName>([
  "add", "sub", "mul", "div", "pow", "linear", "conv", "conv_transpose",
  "max_pool", "average_pool", "reduce_max", "reduce_min", "scatter_nd",
]);

/** They compare two elements and take one. */
const CHOOSING = new Set<OpName>(["max", "min", "clip", "reduce_max", "reduce_min"]);

export const builtinExtremes: ExtremeKernels = {
  losesInfinity: ({ op, outputs: [y] }) => CLAMPING.has(op) && y.dtype === "float32",
  losesNaN: ({ op }) => CHOOSING.has(op),
};
