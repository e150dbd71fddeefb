/** The builtins, less the forms in which LiteRT's kernels are wrong. Lowering restates those. */

import * as D from "../../../../graph/dim.js";
import type { Node, Value } from "../../../../graph/graph.js";
import { kernelOf } from "../../../../ops/convolution.js";
import { extentOf } from "../../../../ops/windows.js";
import { isOneSlice } from "../../../../passes/lowerings/constant-indices.js";
import { convPadding } from "../../write/ops/images.js";
import { builtinOps } from "../../write/ops/index.js";
import { broadcastByTile, isFill, sliceBackwards } from "../../write/ops/shapes.js";
import { narrowed, type OpTable } from "../../write/table.js";
import { hasWideIndices } from "./lowerings/clamp-hot-indices.js";
import { repeatedAxis } from "./lowerings/repeat-by-concat.js";
import { hasInverseRoot, hasPlainRoot, inverseOfDivisor } from "./lowerings/roots.js";
import { suppressDistinct } from "./lowerings/suppress.js";

/** XNNPACK misplaces SAME windows that leave gaps between them. */
function padsAroundGaps(node: Node<"conv">): boolean {
  const { layout, strides, dilations } = node.attrs;
  const hasGaps = kernelOf(node.inputs[1], layout).some((size, i) => extentOf(size, dilations[i]) < strides[i]);
  return hasGaps && convPadding(node) === "SAME";
}

/** With a dilation, CONV_3D gives wrong values and writes past its scratch buffer. */
const dilatesVolume = ({ inputs, attrs }: Node<"conv">) => inputs[0].rank === 5 && attrs.dilations.some((n) => n > 1);

const mayBeEmpty = ({ shape }: Value) => shape.some((size) => !D.atMost(1, size));

/** BROADCAST_TO writes one copy of its operand even into a result that has no room for any. */
function maySpreadToNothing({ inputs: [x], outputs: [y] }: Node<"broadcast">): boolean {
  const isSpread = (size: D.Dim, axis: number) => !D.same(x.shape[axis + x.rank - y.rank] ?? 1, size);
  return !isFill(x) && y.shape.some((size, axis) => isSpread(size, axis) && !D.atMost(1, size));
}

export const cpuOps = {
  ...builtinOps,
  suppress_distinct: suppressDistinct,
  // Older releases end the process on a broadcast of more axes, and fail on these dtypes. No version tells them so.
  add: narrowed(builtinOps.add, { maxRank: 5 }),
  sub: narrowed(builtinOps.sub, { maxRank: 5 }),
  mul: narrowed(builtinOps.mul, { maxRank: 4 }),
  // The operators that bound their angles take no more axes.
  sin: narrowed(builtinOps.sin, { maxRank: 5 }),
  cos: narrowed(builtinOps.cos, { maxRank: 5 }),
  split: narrowed(builtinOps.split, { when: ({ inputs: [x] }) => x.dtype !== "int64" }),
  broadcast: {
    ...narrowed(builtinOps.broadcast, { when: (node) => repeatedAxis(node) === undefined }),
    select: (s, node) => (maySpreadToNothing(node) ? broadcastByTile(s, node) : builtinOps.broadcast.select(s, node)),
  },
  // XNNPACK and every device take a slice.
  gather: narrowed(builtinOps.gather, { when: (node) => node.inputs[0].dtype === "float16" || !isOneSlice(node) }),
  conv: narrowed(builtinOps.conv, { when: (node) => !padsAroundGaps(node) && !dilatesVolume(node) }),
  // LOG_SOFTMAX ends the process on rows without elements.
  log_softmax: narrowed(builtinOps.log_softmax, { when: ({ inputs: [x], attrs }) => D.atMost(1, x.shape[attrs.axis]) }),
  one_hot: narrowed(builtinOps.one_hot, { when: (node) => !hasWideIndices(node) }),
  div: narrowed(builtinOps.div, { when: (node) => !inverseOfDivisor(node) }),
  rsqrt: narrowed(builtinOps.rsqrt, { when: ({ inputs: [x] }) => hasInverseRoot(x) }),
  sqrt: narrowed(builtinOps.sqrt, { when: ({ inputs: [x] }) => hasPlainRoot(x) }),
  // REVERSE_V2 ends the process on a tensor without elements.
  reverse: {
    ...builtinOps.reverse,
    maxRank: 5,
    select: (s, node) => (mayBeEmpty(node.inputs[0]) ? sliceBackwards(s, node) : builtinOps.reverse.select(s, node)),
  },
  slice: narrowed(builtinOps.slice, { when: ({ outputs: [y] }) => !y.shape.includes(0) }),
} satisfies OpTable;
