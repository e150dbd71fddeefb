/**
 * The ops that both of ONE's consumers take: luci, which imports a file for `circle2circle` and infers its shapes,
 * and the CPU back end of the `onert` runtime. Each is written as in TFLite, within narrower limits.
 */
import type { DType } from "../../graph/dtype.js";
import { refuse } from "../../graph/errors.js";
import { type Node, type OpName, splatOf } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import type { Lowering } from "../../passes/capabilities.js";
import { operandDType } from "../../passes/lower.js";
import { isDepthwise } from "../../passes/lowerings/windows.js";
import { tfliteOps as tflite } from "../tflite/write/index.js";
import { slice, stridedSlice } from "../tflite/write/ops/shapes.js";
import { ARITHMETIC, type Entry, FLOAT, FLOAT_OR_INT32, type OpTable } from "../tflite/write/table.js";

/** `onert` aborts on a tensor with more axes. */
const MAX_RANK = 6;
const HELD: readonly DType[] = [...ARITHMETIC, "bool"];

function within<K extends OpName>(
  entry: Entry<K>,
  dtypes: readonly DType[],
  maxRank = MAX_RANK,
  when?: (node: Node<K>) => boolean,
): Entry<K> {
  return { ...entry, dtypes, maxRank, when: (node) => (entry.when?.(node) ?? true) && (when?.(node) ?? true) };
}

/** luci infers shapes only from constant bounds, sizes and paddings. */
const fixedOperands = ({ inputs }: Node) => inputs.slice(1).every((value) => value.constant);

/** Of four axes, `onert` drops only those of an image's rows and columns. */
const keepsAxes = ({ inputs, attrs }: Node<Extract<OpName, `reduce_${string}`>>) =>
  inputs[0].rank < 4 || attrs.keepDims;

export const refuseOtherDTypes: Lowering = (_, call) => {
  const other = call.op === "cast" && [call.inputs[0].dtype, call.attrs.to].find((dtype) => !HELD.includes(dtype));
  return other ? refuse(`Circle computes only in ${HELD.join(", ")}, and this needs ${other}`) : undefined;
};

export const circleOps = {
  add: tflite.add,
  sub: tflite.sub,
  mul: tflite.mul,
  div: within(tflite.div, FLOAT),
  floor_div: tflite.floor_div,
  mod: within(tflite.mod, ["float32", "int64"], 4),
  pow: tflite.pow,
  max: within(tflite.max, FLOAT, 4),
  min: within(tflite.min, FLOAT_OR_INT32, 4),
  equal: tflite.equal,
  not_equal: tflite.not_equal,
  less: tflite.less,
  less_equal: tflite.less_equal,
  and: tflite.and,
  or: tflite.or,
  xor: tflite.xor,
  not: tflite.not,
  select: within(tflite.select, FLOAT, 4),

  neg: tflite.neg,
  abs: within(tflite.abs, FLOAT),
  floor: tflite.floor,
  round: tflite.round,
  sqrt: tflite.sqrt,
  rsqrt: tflite.rsqrt,
  exp: tflite.exp,
  log: tflite.log,
  sin: tflite.sin,
  cos: tflite.cos,
  tanh: tflite.tanh,
  cast: within(tflite.cast, HELD, MAX_RANK, ({ attrs }) => HELD.includes(attrs.to)),
  sigmoid: tflite.sigmoid,
  relu: tflite.relu,
  clip: within(tflite.clip, FLOAT, MAX_RANK, ({ attrs }) => attrs.max === 6),
  leaky_relu: tflite.leaky_relu,
  elu: tflite.elu,
  gelu: tflite.gelu,

  reshape: within(tflite.reshape, HELD, MAX_RANK, fixedOperands),
  squeeze: within(tflite.squeeze, HELD),
  unsqueeze: within(tflite.unsqueeze, HELD),
  transpose: within(tflite.transpose, FLOAT_OR_INT32),
  tile: within(tflite.tile, FLOAT, MAX_RANK, fixedOperands),
  concat: within(tflite.concat, ARITHMETIC),
  // SPLIT_V gives zeros in `onert`.
  split: within(tflite.split, FLOAT_OR_INT32, MAX_RANK, ({ attrs: { sizes } }) =>
    sizes.every((size) => size === sizes[0]),
  ),
  slice: {
    ...within(tflite.slice, ARITHMETIC, 4, fixedOperands),
    write: (w, node) => (operandDType(node) === "float32" ? slice(w, node) : stridedSlice(w, node)),
  },
  reverse: within(tflite.reverse, FLOAT),
  pad: within(tflite.pad, FLOAT, 4, (node) => node.attrs.mode === "constant" && fixedOperands(node)),
  gather: within(tflite.gather, FLOAT_OR_INT32),

  reduce_sum: within(tflite.reduce_sum, FLOAT_OR_INT32, 4, keepsAxes),
  reduce_mean: within(tflite.reduce_mean, FLOAT, 4, keepsAxes),
  reduce_prod: within(tflite.reduce_prod, FLOAT_OR_INT32, 4, keepsAxes),
  reduce_max: within(tflite.reduce_max, FLOAT_OR_INT32, 4, keepsAxes),
  reduce_any: within(tflite.reduce_any, ["bool"], 4, keepsAxes),
  arg_max: within(tflite.arg_max, FLOAT_OR_INT32),
  arg_min: within(tflite.arg_min, FLOAT_OR_INT32),
  softmax: tflite.softmax,
  log_softmax: within(tflite.log_softmax, FLOAT),

  matmul: within(tflite.matmul, FLOAT, 4),
  // FULLY_CONNECTED always gives a matrix.
  linear: within(tflite.linear, FLOAT, 2),
  conv: within(tflite.conv, FLOAT, 4, (node) => node.attrs.groups === 1 || isDepthwise(node)),
  max_pool: tflite.max_pool,
  average_pool: tflite.average_pool,
  resize: within(tflite.resize, FLOAT, 4, (node) => node.attrs.mode === "linear" && fixedOperands(node)),
  depth_to_space: within(tflite.depth_to_space, FLOAT),
  space_to_depth: within(tflite.space_to_depth, FLOAT),

  if: { ...tflite.if, when: ({ outputs }) => outputs.every(({ shape }) => isStatic(shape)) },
  while: {
    ...tflite.while,
    when: (node) =>
      tflite.while.when(node) &&
      splatOf(node.inputs[0]) === 1 &&
      node.attrs.body.inputs.every(({ shape }) => isStatic(shape)),
  },
} satisfies OpTable;
