/** The kernels that are wrong for infinities or NaN, as LiteRT runs a file by default, and with XNNPACK turned off. */
import type { Node } from "../../../../graph/graph.js";
import { isStatic } from "../../../../graph/shape.js";
import type { ExtremeKernels } from "../../../../passes/extremes/guard.js";
import { isSwish } from "../../../../passes/lowerings/bounds.js";
import { builtinExtremes } from "../../write/extremes.js";

/** XNNPACK's arithmetic keeps infinities. */
function clampsWithXnnpack(node: Node): boolean {
  if (node.op === "scatter_nd") return node.attrs.reduction === "max" || node.attrs.reduction === "min";
  return ["pow", "max_pool", "average_pool"].includes(node.op);
}

const losesNaN = (node: Node) =>
  builtinExtremes.losesNaN(node) || ["exp", "max_pool", "average_pool"].includes(node.op);

/** XNNPACK leaves to LiteRT an operator whose first call is empty. */
const mayFallBack = ({ outputs: [y] }: Node) => !isStatic(y.shape);

/** See `boundLogits` and `isolateFunctions`. */
const assumesOrdinary = (node: Node) => isSwish(node) || ["exp", "sin", "cos"].includes(node.op);

export const extremesInXnnpack: ExtremeKernels = {
  losesInfinity: (node) => builtinExtremes.losesInfinity(node) && clampsWithXnnpack(node),
  losesNaN,
  assumesOrdinary,
  onceEmpty: {
    losesInfinity: (node) => builtinExtremes.losesInfinity(node) && (clampsWithXnnpack(node) || mayFallBack(node)),
    losesNaN,
    assumesOrdinary,
  },
};

export const extremesInEither: ExtremeKernels = { losesInfinity: builtinExtremes.losesInfinity, losesNaN };
