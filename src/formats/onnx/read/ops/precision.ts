/**
 * An op on 16-bit floats rounds once, at its end. Where it is read as a formula of several steps, those have to be in
 * float32: in float16 the square of 256 is infinite, and a position past 2048 is not whole.
 */
import { Value } from "../../../../graph/graph.js";
import type { Translator } from "../node.js";

// biome-ignore format: a list of names
export const FORMULAS: ReadonlySet<string> = new Set([
  "AffineGrid", "Celu", "DeformConv", "Det", "DFT", "GlobalLpPool", "GridSample", "LpNormalization", "LpPool", "MaxRoiPool",
  "Mean", "MeanVarianceNormalization", "NegativeLogLikelihoodLoss", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp",
  "ReduceSumSquare", "RoiAlign", "SoftmaxCrossEntropyLoss", "STFT",
  "CausalConvWithState", "CumProd", "Expm1", "GeGLU", "Log1p", "LogCumSumExp", "Range", "SwiGLU",
]);

/** For an op whose results have the dtype of its first input. */
export function inFloat32(translate: Translator): Translator {
  return (b, node) => {
    const { dtype } = node.x;
    if (dtype !== "float16" && dtype !== "bfloat16") return translate(b, node);
    node.adapt = (input) => (input.dtype === dtype ? b.cast(input, "float32") : input);
    return [translate(b, node)].flat().map((result) => (result instanceof Value ? b.cast(result, dtype) : result));
  };
}
