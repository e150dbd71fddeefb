/**
 * The ops that both of ONE's consumers take: luci, which imports a file for `circle2circle` and infers its shapes,
 * and the CPU back end of the `onert` runtime. Each is written as in TFLite, within narrower limits.
 */
import * as D from "../../graph/dim.js";
import type { DType } from "../../graph/dtype.js";
import { type Node, type OpName, splatOf } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import { kernelOf } from "../../ops/convolution.js";
import { operandDType } from "../../passes/lower.js";
import { isDepthwise } from "../../passes/lowerings/windows.js";
import { convPadding } from "../tflite/write/ops/images.js";
import { builtinOps as builtins } from "../tflite/write/ops/index.js";
import { slice, stridedSlice } from "../tflite/write/ops/shapes.js";
import { ARITHMETIC, type Entry, FLOAT, FLOAT_OR_INT32, narrowed, type OpTable } from "../tflite/write/table.js";
import { HELD } from "./lowerings/dtypes.js";

/** `onert` aborts on a tensor with more axes. */
const MAX_RANK = 6;

function within<K extends OpName>(
  entry: Entry<K>,
  dtypes: readonly DType[],
  maxRank = MAX_RANK,
  when?: (node: Node<K>) => boolean,
): Entry<K> {
  return narrowed(entry, { dtypes, maxRank, when });
}

/** luci infers shapes only from constant bounds, sizes and paddings. */
const fixedOperands = ({ inputs }: Node) => inputs.slice(1).every((value) => value.constant);

/** Of four axes, `onert` drops only those of an image's rows and columns. */
const keepsAxes = ({ inputs, attrs }: Node<Extract<OpName, `reduce_${string}`>>) =>
  inputs[0].rank < 4 || attrs.keepDims;

/** Where the image is just as large as the kernel, `onert`'s CONV_2D computes only one of the SAME windows. */
function maySpanImage(node: Node<"conv">): boolean {
  const [x, weights] = node.inputs;
  const sizes = x.shape.slice(1, -1);
  const mayMatch = kernelOf(weights, "channels_last").every((size, i) => D.unify(size, sizes[i]) !== undefined);
  return mayMatch && convPadding(node) === "SAME";
}

/** `onert` keeps the padding of the first call, so the amounts may not depend on a dynamic size. */
const hasFixedPads = ({ attrs }: Node<"conv" | "max_pool" | "average_pool">) => attrs.pads !== "same";

/** For the ops whose shape `onert` cannot work out again when an input is resized. */
const hasFixedShape = ({ inputs }: Node) => isStatic(inputs[0].shape);

/** Once it is resized, `onert`'s CONV_2D pads the rows by the stride of the columns. */
const mixesStrides = (node: Node<"conv">) =>
  !hasFixedShape(node) && node.attrs.strides[0] !== node.attrs.strides[1] && convPadding(node) === "SAME";

function hasNativeConv(node: Node<"conv">): boolean {
  if (!hasFixedPads(node) || mixesStrides(node)) return false;
  return isDepthwise(node) || (node.attrs.groups === 1 && !maySpanImage(node));
}

/** `onert` needs one scale on both sides of a loop or a branch, and in the graph the integers have none. */
const passesNoLevels = ({ inputs, outputs }: Node) =>
  [...inputs, ...outputs].every(({ dtype }) => HELD.includes(dtype));

export const circleOps = {
  add: builtins.add,
  sub: builtins.sub,
  mul: builtins.mul,
  div: within(builtins.div, FLOAT),
  floor_div: builtins.floor_div,
  mod: within(builtins.mod, ["float32", "int64"], 4),
  pow: builtins.pow,
  max: within(builtins.max, FLOAT, 4),
  min: within(builtins.min, FLOAT_OR_INT32, 4),
  equal: builtins.equal,
  not_equal: builtins.not_equal,
  less: builtins.less,
  less_equal: builtins.less_equal,
  and: builtins.and,
  or: builtins.or,
  xor: builtins.xor,
  not: builtins.not,
  select: within(builtins.select, FLOAT, 4),

  neg: builtins.neg,
  abs: within(builtins.abs, FLOAT),
  floor: builtins.floor,
  round: builtins.round,
  sqrt: builtins.sqrt,
  rsqrt: builtins.rsqrt,
  exp: builtins.exp,
  log: builtins.log,
  sin: builtins.sin,
  cos: builtins.cos,
  tanh: builtins.tanh,
  cast: within(builtins.cast, HELD, MAX_RANK, ({ attrs }) => HELD.includes(attrs.to)),
  sigmoid: builtins.sigmoid,
  relu: builtins.relu,
  clip: within(builtins.clip, FLOAT, MAX_RANK, ({ attrs }) => attrs.max === 6),
  leaky_relu: builtins.leaky_relu,
  elu: builtins.elu,
  gelu: builtins.gelu,

  reshape: within(builtins.reshape, HELD, MAX_RANK, fixedOperands),
  squeeze: within(builtins.squeeze, HELD),
  unsqueeze: within(builtins.unsqueeze, HELD),
  transpose: within(builtins.transpose, FLOAT_OR_INT32),
  tile: within(builtins.tile, FLOAT, MAX_RANK, fixedOperands),
  concat: within(builtins.concat, ARITHMETIC),
  // SPLIT_V gives zeros in `onert`.
  split: within(builtins.split, FLOAT_OR_INT32, MAX_RANK, ({ attrs: { sizes } }) =>
    sizes.every((size) => size === sizes[0]),
  ),
  slice: {
    ...within(builtins.slice, ARITHMETIC, 4, fixedOperands),
    select: (s, node) => (operandDType(node) === "float32" ? slice(s, node) : stridedSlice(s, node)),
  },
  reverse: within(builtins.reverse, FLOAT),
  pad: within(builtins.pad, FLOAT, 4, (node) => node.attrs.mode === "constant" && fixedOperands(node)),
  gather: within(builtins.gather, FLOAT_OR_INT32),

  reduce_sum: within(builtins.reduce_sum, FLOAT_OR_INT32, 4, keepsAxes),
  reduce_mean: within(builtins.reduce_mean, FLOAT, 4, keepsAxes),
  reduce_prod: within(builtins.reduce_prod, FLOAT_OR_INT32, 4, keepsAxes),
  reduce_max: within(builtins.reduce_max, FLOAT_OR_INT32, 4, keepsAxes),
  reduce_any: within(builtins.reduce_any, ["bool"], 4, keepsAxes),
  arg_max: within(builtins.arg_max, FLOAT_OR_INT32),
  arg_min: within(builtins.arg_min, FLOAT_OR_INT32),
  softmax: builtins.softmax,
  log_softmax: within(builtins.log_softmax, FLOAT, MAX_RANK, hasFixedShape),

  matmul: within(builtins.matmul, FLOAT, 4),
  // FULLY_CONNECTED always gives a matrix.
  linear: within(builtins.linear, FLOAT, 2),
  conv: within(builtins.conv, FLOAT, 4, hasNativeConv),
  max_pool: within(builtins.max_pool, FLOAT, 4, hasFixedPads),
  average_pool: within(builtins.average_pool, FLOAT, 4, hasFixedPads),
  resize: within(builtins.resize, FLOAT, 4, (node) => node.attrs.mode === "linear" && fixedOperands(node)),
  depth_to_space: within(builtins.depth_to_space, FLOAT, 4, hasFixedShape),
  space_to_depth: within(builtins.space_to_depth, FLOAT, 4, hasFixedShape),

  if: { ...builtins.if, when: (node) => passesNoLevels(node) && node.outputs.every(({ shape }) => isStatic(shape)) },
  while: {
    ...builtins.while,
    when: (node) =>
      builtins.while.when(node) &&
      passesNoLevels(node) &&
      splatOf(node.inputs[0]) === 1 &&
      node.attrs.body.inputs.every(({ shape }) => isStatic(shape)),
  },
} satisfies OpTable;
