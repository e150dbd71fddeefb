/** The ops that TFLite Micro's reference kernels take. Many have no kernel for int32. */
import { type Node, splatOf } from "../../../../graph/graph.js";
import { isOneSlice } from "../../../../passes/lowerings/constant-indices.js";
import { isChainedCast } from "../../../../passes/lowerings/small-integers.js";
import { builtinOps as builtins } from "../../write/ops/index.js";
import { FLOAT, narrowed, type OpTable } from "../../write/table.js";
import { passesOnlyWide } from "../device/lowerings.js";
import { HELD, hasFixedSizes, NUMBERS, narrowingTo } from "../device/ops.js";

export const MOST_JOINED = 10;

const within = narrowingTo(5);
const inRank4 = narrowingTo(4);
const inAnyRank = narrowingTo(Infinity);

/** Small integers stand only at the model's ends. */
const CAST_TO = [...HELD, "int8", "int16"] as const;
const isHeldCast = (node: Node<"cast">) => CAST_TO.some((dtype) => dtype === node.attrs.to) && !isChainedCast(node);

const hasFixedBounds = ({ inputs }: Node) => inputs.slice(1).every(({ constant }) => constant);

const isHeldRegion = (node: Node) => hasFixedSizes(node) && passesOnlyWide(node);

export const microOps = {
  add: within(builtins.add, NUMBERS),
  sub: within(builtins.sub, NUMBERS),
  mul: within(builtins.mul, NUMBERS),
  div: within(builtins.div, NUMBERS),
  mod: within(builtins.mod, FLOAT),
  max: within(builtins.max, NUMBERS),
  min: within(builtins.min, NUMBERS),
  equal: within(builtins.equal, HELD),
  not_equal: within(builtins.not_equal, HELD),
  less: within(builtins.less, NUMBERS),
  less_equal: within(builtins.less_equal, NUMBERS),
  and: within(builtins.and, ["bool"]),
  or: within(builtins.or, ["bool"]),
  xor: within(builtins.xor, ["bool"]),
  not: within(builtins.not, ["bool"]),
  select: within(builtins.select, FLOAT),

  neg: within(builtins.neg, FLOAT),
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
  cast: inAnyRank(builtins.cast, [...CAST_TO, "uint8"], isHeldCast),
  sigmoid: within(builtins.sigmoid, FLOAT),
  relu: within(builtins.relu, FLOAT),
  hard_swish: within(builtins.hard_swish, FLOAT),
  clip: within(builtins.clip, FLOAT, ({ attrs }) => attrs.max === 6),
  leaky_relu: within(builtins.leaky_relu, FLOAT),
  prelu: within(builtins.prelu, FLOAT),
  elu: within(builtins.elu, FLOAT),

  reshape: inAnyRank(builtins.reshape, HELD),
  squeeze: inAnyRank(builtins.squeeze, HELD),
  unsqueeze: inAnyRank(builtins.unsqueeze, HELD),
  transpose: within(builtins.transpose, FLOAT),
  broadcast: within(builtins.broadcast, NUMBERS),
  concat: within(builtins.concat, HELD, ({ inputs }) => inputs.length <= MOST_JOINED),
  split: within(builtins.split, NUMBERS),
  slice: inRank4(builtins.slice, HELD, hasFixedBounds),
  update_slice: within(builtins.update_slice, NUMBERS),
  reverse: within(builtins.reverse, HELD),
  pad: within(builtins.pad, FLOAT, (node) => hasFixedBounds(node) && splatOf(node.inputs[2]) !== undefined),
  gather: within(builtins.gather, FLOAT, (node) => !isOneSlice(node)),

  reduce_sum: within(builtins.reduce_sum, FLOAT),
  reduce_mean: within(builtins.reduce_mean, FLOAT),
  reduce_max: within(builtins.reduce_max, FLOAT),
  reduce_min: within(builtins.reduce_min, FLOAT),
  arg_max: within(builtins.arg_max, FLOAT),
  arg_min: within(builtins.arg_min, FLOAT),
  cum_sum: within(builtins.cum_sum, FLOAT),
  softmax: within(builtins.softmax, FLOAT),
  log_softmax: within(builtins.log_softmax, FLOAT),

  matmul: within(builtins.matmul, FLOAT),
  linear: within(builtins.linear, FLOAT),
  dequantize: narrowed(builtins.dequantize, { when: ({ inputs: [q] }) => q.dtype !== "float16" }),
  conv: within(builtins.conv, FLOAT, ({ inputs: [x] }) => x.rank === 4),
  conv_transpose: within(builtins.conv_transpose, FLOAT),
  max_pool: within(builtins.max_pool, FLOAT),
  average_pool: within(builtins.average_pool, FLOAT),
  resize: within(builtins.resize, FLOAT),
  depth_to_space: inAnyRank(builtins.depth_to_space, FLOAT),
  space_to_depth: inAnyRank(builtins.space_to_depth, FLOAT),

  if: narrowed(builtins.if, { when: isHeldRegion }),
  while: narrowed(builtins.while, { when: isHeldRegion }),
} satisfies OpTable;
