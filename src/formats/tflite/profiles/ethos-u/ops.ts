/** The float ops that become Ethos-U's integer kernels once they are quantised. */
import { type Node, splatOf } from "../../../../graph/graph.js";
import { isUnpadded } from "../../../../ops/windows.js";
import { isDepthwise } from "../../../../passes/lowerings/windows.js";
import { builtinOps as builtins } from "../../write/ops/index.js";
import { FLOAT, type OpTable } from "../../write/table.js";
import { narrowingTo } from "../device/ops.js";
import { canAverage, canResize, LIMITS } from "./kernels.js";

const within = narrowingTo(4);
const inAnyRank = narrowingTo(Infinity);

const hasFixedBounds = ({ inputs }: Node) => inputs.slice(1).every(({ constant }) => constant);

export function hasFitStrides(node: Node<"conv" | "max_pool" | "average_pool">): boolean {
  const { strides, dilations } = node.attrs;
  const isPlain =
    isUnpadded(node.attrs) && dilations.every((n) => n === 1) && !(node.op === "conv" && isDepthwise(node));
  return isPlain || strides.every((stride) => stride <= LIMITS.stride);
}

const hasFitPadding = ({ attrs }: Node<"max_pool" | "average_pool">) =>
  isUnpadded(attrs) || attrs.kernel.every((size) => size <= LIMITS.paddedAverage);

function isFitResize({ inputs: [x], outputs: [y], attrs: { mode, coordinates } }: Node<"resize">): boolean {
  const [from, to] = [x, y].map(({ shape }) => shape.slice(1, 3).map(Number));
  const isLinear = mode === "linear";
  return canResize(from, to, {
    corners: isLinear && coordinates === "align_corners",
    onlyDoubles: isLinear && coordinates.includes("half_pixel"),
  });
}

const isFitTransposed = ({ attrs }: Node<"conv_transpose">) =>
  attrs.strides.every((stride) => stride === attrs.strides[0] && stride <= 2) &&
  attrs.outputPadding.every((n) => n === 0);

/** It steps only along the rows and columns of an image. */
const isFitSlice = (node: Node<"slice">) =>
  hasFixedBounds(node) &&
  node.attrs.steps.every((step, i) => step === 1 || (node.inputs[0].rank === 4 && [1, 2].includes(node.attrs.axes[i])));

const isFitArgMax = ({ inputs: [x], attrs }: Node<"arg_max">) =>
  attrs.axis === x.rank - 1 && Number(x.shape[attrs.axis]) <= LIMITS.classes;

export const ethosOps = {
  add: within(builtins.add, FLOAT),
  sub: within(builtins.sub, FLOAT),
  mul: within(builtins.mul, FLOAT),
  max: within(builtins.max, FLOAT),
  min: within(builtins.min, FLOAT),
  abs: within(builtins.abs, FLOAT),
  exp: within(builtins.exp, FLOAT),
  log: within(builtins.log, FLOAT),
  rsqrt: within(builtins.rsqrt, FLOAT),
  tanh: within(builtins.tanh, FLOAT),
  sigmoid: within(builtins.sigmoid, FLOAT),
  relu: within(builtins.relu, FLOAT),
  clip: within(builtins.clip, FLOAT, ({ attrs }) => attrs.max === 6),
  leaky_relu: within(builtins.leaky_relu, FLOAT),
  // It is for the result of `arg_max`, which `narrowIntegers` makes an int32 anyway.
  cast: inAnyRank(builtins.cast, ["int64"], ({ attrs }) => attrs.to === "int32"),

  reshape: inAnyRank(builtins.reshape, FLOAT),
  squeeze: inAnyRank(builtins.squeeze, FLOAT),
  unsqueeze: inAnyRank(builtins.unsqueeze, FLOAT),
  transpose: narrowingTo(6)(builtins.transpose, FLOAT),
  concat: within(builtins.concat, FLOAT),
  split: within(builtins.split, FLOAT),
  slice: within(builtins.slice, FLOAT, isFitSlice),
  pad: within(builtins.pad, FLOAT, (node) => hasFixedBounds(node) && splatOf(node.inputs[2]) !== undefined),

  reduce_mean: within(builtins.reduce_mean, FLOAT, ({ inputs: [x], attrs }) =>
    canAverage(x.shape.map(Number), attrs.axes),
  ),
  reduce_max: within(builtins.reduce_max, FLOAT),
  reduce_min: within(builtins.reduce_min, FLOAT),
  arg_max: within(builtins.arg_max, FLOAT, isFitArgMax),
  softmax: within(builtins.softmax, FLOAT),

  matmul: within(builtins.matmul, FLOAT),
  linear: within(builtins.linear, FLOAT),
  conv: within(builtins.conv, FLOAT, hasFitStrides),
  conv_transpose: within(builtins.conv_transpose, FLOAT, isFitTransposed),
  max_pool: within(builtins.max_pool, FLOAT, hasFitStrides),
  average_pool: within(builtins.average_pool, FLOAT, (node) => hasFitStrides(node) && hasFitPadding(node)),
  resize: within(builtins.resize, FLOAT, isFitResize),
} satisfies OpTable;
