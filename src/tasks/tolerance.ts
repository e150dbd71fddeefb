import type { WriteOptions } from "../formats/format.js";
import { isInteger } from "../graph/dtype.js";
import { allNodes, type Model } from "../graph/graph.js";

export const tolerances = { exact: 1e-4, half: 0.01, quantised: 0.05 };

/** The error to allow, going by the coarsest numbers that any of the models computes with. */
export function defaultTolerance(models: readonly Model[], weights: WriteOptions["weights"]): number {
  const nodes = models.flatMap(({ graph }) => allNodes(graph));
  const quantised = nodes.some(
    ({ op, inputs }) => op === "quantize" || (op === "dequantize" && isInteger(inputs[0].dtype)),
  );
  const half = nodes.some(({ inputs }) => inputs.some(({ dtype }) => dtype === "float16" || dtype === "bfloat16"));
  if (quantised || weights === "int8") return tolerances.quantised;
  return half || weights === "float16" ? tolerances.half : tolerances.exact;
}
