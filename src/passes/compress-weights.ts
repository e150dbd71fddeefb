/**
 * Stores large float32 weights in a smaller type, in a graph that is already lowered. Arithmetic stays in float32.
 *
 *   matmul(x, W)   →   matmul(x, dequantize(Q, scale, 0))
 *
 * int8 is symmetric, with a scale for each output channel: scale = max|W| / 127. It needs no calibration.
 * A constant that anything else reads, such as the bounds of a comparison, keeps its exact values.
 */
import type { DType } from "../graph/dtype.js";
import { allNodes, type Call, type Graph, type Node, regionsOf, type Value } from "../graph/graph.js";
import { Tensor } from "../graph/tensor.js";
import { rolesOf } from "../ops/axes/queries.js";
import { holdsWeights } from "../ops/operands.js";
import { around } from "../ops/strided.js";
import type { Pass } from "./capabilities.js";
import { rewrite } from "./rewrite.js";

export type WeightType = "float16" | "int8";

/** Below this, the scales and the extra nodes take most of what is saved. */
const MIN_ELEMENTS = 1024;
const MAX_FLOAT16 = 65504;
const MIN_NORMAL_FLOAT32 = 2 ** -126;

/** If the operand is the op's weights: the axis of theirs that gets a scale for each position. */
export function scaledAxisOf(node: Node, operand: number): number | undefined {
  if (!holdsWeights(node, operand)) return undefined;
  const roles = rolesOf(node, operand);
  if (!roles.includes("picked")) return roles.findLastIndex((role) => role !== "reduced");
  // An embedding has a scale for each row.
  return roles[0] === "picked" && roles.length > 1 ? 0 : undefined;
}

/** The greatest magnitude in each channel; NaN if there is one. */
function peaksOf(weights: Tensor, axis: number): Float32Array {
  const [, channels, inner] = around(weights.shape, axis);
  const data = weights.transient().numeric;
  const peaks = new Float32Array(channels);
  for (let i = 0, channel = 0; i < data.length; channel = (channel + 1) % channels) {
    for (const end = i + inner; i < end; i++) peaks[channel] = Math.max(peaks[channel], Math.abs(data[i]));
  }
  return peaks;
}

function toInt8(weights: Tensor, axis: number, scales: Float32Array): Tensor {
  const [, channels, inner] = around(weights.shape, axis);
  const data = weights.transient().numeric;
  const rounded = new Int8Array(data.length);
  for (let i = 0, channel = 0; i < data.length; channel = (channel + 1) % channels) {
    for (const end = i + inner; i < end; i++) rounded[i] = Math.round(data[i] / scales[channel]);
  }
  return Tensor.wrap("int8", weights.shape, rounded);
}

/** The operands of `dequantize`, unless the type cannot hold the weights. */
function compress(weights: Tensor, axis: number, type: WeightType): Tensor[] | undefined {
  const peaks = peaksOf(weights, axis);
  if (!peaks.every((peak) => (type === "float16" ? peak <= MAX_FLOAT16 : Number.isFinite(peak)))) return undefined;
  const later = (dtype: DType, compute: () => Tensor) => Tensor.deferred(dtype, weights.shape, compute);
  if (type === "float16") {
    const halves = later(type, () => Tensor.wrap(type, weights.shape, Float32Array.from(weights.transient().numeric)));
    return [halves, Tensor.scalar("float32", 1), Tensor.scalar(type, 0)];
  }
  const scales = peaks.map((peak) => Math.max(peak / 127, MIN_NORMAL_FLOAT32));
  const zeros = Tensor.wrap(type, [scales.length], new Int8Array(scales.length));
  return [later(type, () => toInt8(weights, axis, scales)), Tensor.wrap("float32", [scales.length], scales), zeros];
}

function plan(graph: Graph, type: WeightType) {
  const nodes = allNodes(graph);
  const axes = new Map<Tensor, number | undefined>();
  for (const node of nodes) {
    for (const [operand, { constant }] of node.inputs.entries()) {
      if (constant?.dtype !== "float32" || constant.size < MIN_ELEMENTS) continue;
      const axis = scaledAxisOf(node, operand);
      if (axis === undefined || !axes.has(constant)) axes.set(constant, axis);
    }
  }
  for (const { outputs } of [graph, ...nodes.flatMap(regionsOf)]) {
    for (const { constant } of outputs) if (constant) axes.delete(constant);
  }
  const stored = new Map<Tensor | undefined, { operands: Tensor[]; axis: number }>();
  for (const [weights, axis] of axes) {
    const operands = axis === undefined ? undefined : compress(weights, axis, type);
    if (operands && axis !== undefined) stored.set(weights, { operands, axis });
  }
  return stored;
}

export const compressWeights = (type: WeightType): Pass => ({
  name: "compress weights",
  run(graph) {
    const stored = plan(graph, type);
    if (stored.size === 0) return graph;
    return rewrite(graph, (b, call, node) => {
      const forms = node.inputs.map(({ constant }) => stored.get(constant));
      if (!forms.some(Boolean)) return undefined;
      const inputs = call.inputs.map((value, i): Value => {
        const form = forms[i];
        return form
          ? b.op(
              "dequantize",
              form.operands.map((tensor) => b.constant(tensor)),
              { axis: form.axis },
            )
          : value;
      });
      return b.emit({ ...call, inputs } as Call);
    });
  },
});
