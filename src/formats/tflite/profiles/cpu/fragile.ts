/** The kernels of LiteRT and XNNPACK that fail, or end the process, on operands without elements. */

import * as D from "../../../../graph/dim.js";
import { type Node, splatOf } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { IMAGE_OPS } from "../../../../passes/empties/emptiness.js";
import type { FragileKernels } from "../../../../passes/empties/guard.js";

/** The rows, columns and terms of a product, and the batch axes along which it may broadcast. */
function productStrands({ inputs: [x, y], outputs: [{ rank }] }: Node): number[] {
  const isShared = (strand: number) => D.same(x.shape.at(strand - rank) ?? 1, y.shape.at(strand - rank) ?? 1);
  return indices(rank + 1).filter((strand) => strand >= rank - 2 || !isShared(strand));
}

/** XNNPACK makes such padding that of the convolution or pool behind it, which then meets the empty image itself. */
const mayJoinWindow = ({ inputs: [x, amounts, fill], attrs }: Node<"pad">) =>
  x.rank === 4 && attrs.mode === "constant" && !!amounts.constant && splatOf(fill) === 0;

export const fragileInLiteRt: FragileKernels = (node) => {
  switch (node.op) {
    case "reverse_sequence":
      return {};
    case "softmax":
      return { strands: [node.attrs.axis], isCostly: true };
    case "matmul":
      return { strands: productStrands(node), isCostly: true };
    case "linear":
      // FULLY_CONNECTED takes any number of rows.
      return { strands: [node.inputs[0].rank - 1, node.inputs[0].rank], isCostly: true };
    case "pad":
      return mayJoinWindow(node) ? { strands: [1, 2], isCostly: true } : undefined;
    case "scatter_nd":
      return node.attrs.reduction === "add" ? { isCostly: true } : undefined;
    default:
      return IMAGE_OPS.has(node.op) ? { isCostly: true } : undefined;
  }
};
