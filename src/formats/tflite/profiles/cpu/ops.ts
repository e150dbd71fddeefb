import type { Node } from "../../../../graph/graph.js";
import { kernelOf } from "../../../../ops/convolution.js";
import { extentOf } from "../../../../ops/windows.js";
import { convPadding } from "../../write/ops/images.js";
import { builtinOps } from "../../write/ops/index.js";
import { narrowed, type OpTable } from "../../write/table.js";

/** XNNPACK misplaces SAME windows that leave gaps between them. */
function padsAroundGaps(node: Node<"conv">): boolean {
  const { layout, strides, dilations } = node.attrs;
  const hasGaps = kernelOf(node.inputs[1], layout).some((size, i) => extentOf(size, dilations[i]) < strides[i]);
  return hasGaps && convPadding(node) === "SAME";
}

export const cpuOps = {
  ...builtinOps,
  conv: narrowed(builtinOps.conv, { when: (node) => !padsAroundGaps(node) }),
} satisfies OpTable;
