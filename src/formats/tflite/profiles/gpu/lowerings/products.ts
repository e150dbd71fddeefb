/** Products and layers, in the forms for which the accelerator's kernels are right. */
import type { Value } from "../../../../../graph/graph.js";
import { broadcastShapes, movingAxis } from "../../../../../graph/shape.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import { splitGroups } from "../../../../../passes/lowerings/windows.js";
import { isWeight } from "../../../write/weights.js";
import { isPlainProduct, keepsGroups, multiplierOf } from "../ops.js";

const transposed = (b: Builder, x: Value) => b.transpose(x, movingAxis(x.rank, x.rank - 1, x.rank - 2));

/**
 *   matmul(W, x)             →   transpose(matmul(transpose(x), transpose(W))), which is a layer with weights
 *   matmul(x[n, m, k], y[k, p])   →   matmul(x[n·m, k], y)
 *
 * Any other batch is broadcast beforehand.
 */
export const plainProducts: Lowering = (b, call, { outputs: [result] }) => {
  if (call.op !== "matmul" || result.dtype !== "float32" || isPlainProduct(call)) return undefined;
  const x = call.attrs.transposeA ? transposed(b, call.inputs[0]) : call.inputs[0];
  const y = call.attrs.transposeB ? transposed(b, call.inputs[1]) : call.inputs[1];
  if (x.rank === 2 && isWeight(x)) return transposed(b, b.matmul(transposed(b, y), transposed(b, x)));
  if (y.shape.slice(0, -2).every((size) => size === 1)) {
    const matrix = b.reshape(y, y.shape.slice(-2));
    return b.reshape(b.matmul(b.reshape(x, [-1, matrix.shape[0]]), matrix), result.shape);
  }
  const batch = broadcastShapes(x.shape.slice(0, -2), y.shape.slice(0, -2));
  const [left, right] = [x, y].map((operand) => b.broadcast(operand, [...batch, ...operand.shape.slice(-2)]));
  return b.matmul(left, right);
};

/** conv(x, w, bias)   →   conv(x, w) + bias, for a bias that is computed. */
export const addBiasAfter: Lowering = (b, call) => {
  if (call.op !== "conv" && call.op !== "conv_transpose") return undefined;
  const [x, weights, bias] = call.inputs;
  return bias && !bias.constant ? b.add(b.emit({ ...call, inputs: [x, weights] })[0], bias) : undefined;
};

export const splitOddGroups: Lowering = (b, call, node, capabilities) =>
  call.op === "conv" && !keepsGroups(call) ? splitGroups(b, call, node, capabilities) : undefined;

/** Repeats each channel beforehand, so that a depthwise convolution gives one channel for each that it takes. */
export const repeatChannels: Lowering = (b, call) => {
  if (call.op !== "conv" || call.inputs[0].rank !== 4 || multiplierOf(call) === 1) return undefined;
  const [x, ...weights] = call.inputs;
  const groups = call.attrs.groups * multiplierOf(call);
  const copies = b.tile(b.reshape(x, [-1, call.attrs.groups, 1]), [1, 1, multiplierOf(call)]);
  return b.op("conv", [b.reshape(copies, x.shape.with(3, groups)), ...weights], { ...call.attrs, groups });
};
