/**
 * The ops that LiteRT's GPU accelerator takes and gets right. It turns down much, and for as much again it gives wrong
 * values without a word. Lowering restates both.
 */
import { type Call, type Node, splatOf, type Value } from "../../../../graph/graph.js";
import { sameShape } from "../../../../graph/shape.js";
import { countOf } from "../../../../graph/tensor.js";
import { kernelOf } from "../../../../ops/convolution.js";
import { isUnpadded } from "../../../../ops/windows.js";
import { liesWithin } from "../../../../passes/lowerings/bounds.js";
import { isDepthwise } from "../../../../passes/lowerings/windows.js";
import { builtinOps as builtins } from "../../write/ops/index.js";
import type { Selector } from "../../write/selector.js";
import { FLOAT, type OpTable } from "../../write/table.js";
import { isWeight } from "../../write/weights.js";
import { HELD, INTEGERS, NUMBERS, narrowingTo } from "../device/ops.js";
import { FEW_PIXELS, LANES } from "./lanes.js";
import { needsCutting } from "./layers.js";

export const MAX_RANK = 4;
/** MAX_POOL_2D starts from this number. */
const POOL_FLOOR = -10_000;

const within = narrowingTo(MAX_RANK);
/** A reshape to more axes meets the next one, and both go. */
const inAnyRank = narrowingTo(Infinity);

const hasFixedOperands = ({ inputs }: Node) => inputs.slice(1).every(({ constant }) => constant);

export const fillsLanes = (x: Value, axis: number): boolean => axis < x.rank - 1 || Number(x.shape[axis]) % LANES === 0;

/** Where parts do not fill their vectors, a join's kernel has a line for each channel. Thousands do not compile. */
const MOST_SINGLE_LANES = 512;

export function joinsManyLanes({ inputs, attrs: { axis } }: Call<"concat">): boolean {
  const length = inputs.reduce((sum, { shape }) => sum + Number(shape[axis]), 0);
  return length > MOST_SINGLE_LANES && !inputs.every((part) => fillsLanes(part, axis));
}

export const isSpreadOrScalar = (x: Value, result: Value): boolean =>
  x.constant?.size === 1 || sameShape(x.shape, result.shape);

/** A product neither broadcasts its batches nor transposes its right operand. */
export const isPlainProduct = ({ inputs: [x, y], attrs }: Call<"matmul">): boolean =>
  !attrs.transposeA && !attrs.transposeB && sameShape(x.shape.slice(0, -2), y.shape.slice(0, -2));

function takesWeights(call: Call): boolean {
  const [, weights, bias] = call.inputs;
  return isWeight(weights) && (!bias || !!bias.constant) && !needsCutting(call);
}

function runsAsDense({ inputs: [x, weights], attrs }: Call<"conv">): boolean {
  const pixels = countOf(x.shape.slice(1, -1).map(Number));
  return pixels <= FEW_PIXELS && kernelOf(weights, attrs.layout).every((size) => size === 1);
}

export function keepsGroups(call: Call<"conv">): boolean {
  const [, weights] = call.inputs;
  const { groups } = call.attrs;
  if (groups === 1 || isDepthwise(call)) return true;
  const perGroup = [Number(weights.shape[0]) / groups, Number(weights.shape.at(-1))];
  return perGroup.every((channels) => channels % LANES === 0) && !runsAsDense(call);
}

/** How many channels a depthwise convolution makes of each. Its kernel mixes them up unless that is 1. */
export const multiplierOf = (call: Call<"conv">): number =>
  isDepthwise(call) ? Number(call.inputs[1].shape[0]) / call.attrs.groups : 1;

/** Where the two sides are cut by different amounts, it cuts the wrong one more. With a stride past 2, it is wrong even so. */
function cutsRightly({ inputs: [, weights], attrs }: Node<"conv_transpose">): boolean {
  const isRight = (size: number, i: number) => attrs.strides[i] <= 2 && (size - attrs.strides[i]) % 2 === 0;
  return isUnpadded(attrs) || kernelOf(weights, attrs.layout).every(isRight);
}

export const staysAboveFloor = ({ inputs: [x] }: Call<"max_pool">): boolean => liesWithin(x, POOL_FLOOR, Infinity);

function isHeldPad(node: Node<"pad">): boolean {
  const { mode } = node.attrs;
  const isHeld = mode === "constant" ? Number.isFinite(splatOf(node.inputs[2])) : mode === "reflect";
  const [x, pads] = node.inputs;
  const amounts = pads.constant?.numbers() ?? [];
  const isSpatial = (axis: number) => axis < x.rank - 1 && axis > x.rank - MAX_RANK;
  const padsOnlyImages = amounts.every((amount, i) => amount === 0 || isSpatial(i % x.rank));
  return isHeld && hasFixedOperands(node) && x.dtype === "float32" && padsOnlyImages;
}

/** GATHER fails on more than one index, so all that is left is looking up the rows of a table. */
export const isLookup = ({ inputs: [table, rows], attrs }: Call<"gather">): boolean =>
  isWeight(table) && table.rank === 2 && rows.rank === 1 && attrs.axis === 0 && table.dtype === "float32";

const lookUp = (s: Selector, { inputs: [table, rows], outputs: [y] }: Node<"gather">) =>
  s.op("EMBEDDING_LOOKUP", [s.int32(rows), table], y);

/** FLOOR_MOD rounds the product of the quotient and the divisor, which only then is exact. */
const isPowerOfTwo = (divisor: Value) => Number.isInteger(Math.log2(Math.abs(splatOf(divisor) ?? 0)));

const keepsAxes = ({ attrs }: { attrs: { keepDims: boolean } }) => attrs.keepDims;
const isHeldExtremum = ({ inputs: [x], attrs }: Node<"reduce_max" | "reduce_min">) =>
  attrs.keepDims && !attrs.axes.includes(x.rank - 1);
const isOneImage = ({ inputs: [x] }: Node) => x.shape[0] === 1;

export const gpuOps = {
  add: within(builtins.add, NUMBERS),
  sub: within(builtins.sub, NUMBERS),
  mul: within(builtins.mul, NUMBERS),
  div: within(builtins.div, NUMBERS),
  floor_div: within(builtins.floor_div, INTEGERS),
  mod: within(builtins.mod, NUMBERS, ({ inputs: [, y] }) => y.dtype !== "float32" || isPowerOfTwo(y)),
  max: within(builtins.max, NUMBERS),
  min: within(builtins.min, NUMBERS),
  equal: within(builtins.equal, HELD),
  // Of two NaNs it says that they do not differ.
  not_equal: within(builtins.not_equal, HELD, ({ inputs: [x] }) => x.dtype !== "float32"),
  less: within(builtins.less, NUMBERS),
  less_equal: within(builtins.less_equal, NUMBERS),
  and: within(builtins.and, ["bool"]),
  or: within(builtins.or, ["bool"]),
  xor: within(builtins.xor, ["bool"]),
  not: within(builtins.not, ["bool"]),
  select: within(builtins.select, HELD, ({ inputs, outputs: [y] }) =>
    inputs.slice(1).every((x) => isSpreadOrScalar(x, y)),
  ),

  neg: within(builtins.neg, NUMBERS),
  abs: within(builtins.abs, FLOAT),
  floor: within(builtins.floor, FLOAT),
  ceil: within(builtins.ceil, FLOAT),
  round: within(builtins.round, FLOAT),
  sqrt: within(builtins.sqrt, FLOAT),
  rsqrt: within(builtins.rsqrt, FLOAT),
  exp: within(builtins.exp, FLOAT),
  log: within(builtins.log, FLOAT),
  sin: within(builtins.sin, FLOAT),
  cos: within(builtins.cos, FLOAT),
  tanh: within(builtins.tanh, FLOAT),
  cast: within(builtins.cast, HELD, ({ attrs }) => HELD.includes(attrs.to)),
  sigmoid: within(builtins.sigmoid, FLOAT),
  relu: within(builtins.relu, FLOAT),
  hard_swish: within(builtins.hard_swish, FLOAT),
  clip: within(builtins.clip, FLOAT),
  leaky_relu: within(builtins.leaky_relu, FLOAT, ({ attrs }) => attrs.alpha > 0 && attrs.alpha <= 1),
  prelu: within(builtins.prelu, FLOAT),
  elu: within(builtins.elu, FLOAT),
  gelu: within(builtins.gelu, FLOAT),

  reshape: inAnyRank(builtins.reshape, HELD),
  squeeze: inAnyRank(builtins.squeeze, HELD),
  unsqueeze: inAnyRank(builtins.unsqueeze, HELD),
  transpose: within(builtins.transpose, HELD),
  tile: within(builtins.tile, NUMBERS, hasFixedOperands),
  // SPLIT is left out: an operator that reads two of its results gets wrong values.
  concat: within(builtins.concat, HELD, (node) => !joinsManyLanes(node)),
  slice: within(builtins.slice, NUMBERS, hasFixedOperands),
  reverse: within(builtins.reverse, HELD, ({ inputs: [x], attrs }) => !attrs.axes.includes(x.rank - 1)),
  pad: within(builtins.pad, NUMBERS, isHeldPad),
  gather: { ...within(builtins.gather, HELD, isLookup), select: lookUp },

  reduce_sum: within(builtins.reduce_sum, FLOAT, keepsAxes),
  reduce_mean: within(builtins.reduce_mean, FLOAT, keepsAxes),
  reduce_prod: within(builtins.reduce_prod, NUMBERS, keepsAxes),
  reduce_max: within(builtins.reduce_max, NUMBERS, isHeldExtremum),
  reduce_min: within(builtins.reduce_min, NUMBERS, isHeldExtremum),
  reduce_any: within(builtins.reduce_any, ["bool"], keepsAxes),
  reduce_all: within(builtins.reduce_all, ["bool"], keepsAxes),
  arg_max: within(builtins.arg_max, FLOAT, ({ inputs: [x], attrs }) => fillsLanes(x, attrs.axis)),
  cum_sum: within(builtins.cum_sum, FLOAT, ({ attrs }) => !attrs.exclusive && !attrs.reverse),
  softmax: within(builtins.softmax, FLOAT),

  matmul: within(builtins.matmul, FLOAT, (node) => isPlainProduct(node) && !needsCutting(node)),
  linear: within(builtins.linear, FLOAT, takesWeights),
  dequantize: builtins.dequantize,
  conv: within(builtins.conv, FLOAT, (node) => takesWeights(node) && keepsGroups(node) && multiplierOf(node) === 1),
  conv_transpose: within(builtins.conv_transpose, FLOAT, (node) => takesWeights(node) && cutsRightly(node)),
  max_pool: within(builtins.max_pool, FLOAT, staysAboveFloor),
  average_pool: within(builtins.average_pool, FLOAT),
  resize: within(builtins.resize, FLOAT),
  depth_to_space: within(builtins.depth_to_space, FLOAT, isOneImage),
  space_to_depth: within(builtins.space_to_depth, FLOAT, isOneImage),
} satisfies OpTable;
