/** The kernels that are wrong for infinities or NaN, as LiteRT runs a file by default, and with XNNPACK turned off. */
import type { ExtremeKernels } from "../../../../passes/extremes/guard.js";
import { builtinExtremes } from "../../write/extremes.js";

/** XNNPACK's arithmetic keeps infinities. */
export const extremesInXnnpack: ExtremeKernels = {
  losesInfinity: (node) => builtinExtremes.losesInfinity(node) && ["pow", "max_pool", "average_pool"].includes(node.op),
  losesNaN: (node) => builtinExtremes.losesNaN(node) || ["exp", "max_pool", "average_pool"].includes(node.op),
};

export const extremesInEither: ExtremeKernels = { ...extremesInXnnpack, losesInfinity: builtinExtremes.losesInfinity };
