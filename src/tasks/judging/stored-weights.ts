/** Tells a file that was made with `--weights`. Readers widen such weights, so it shows in their values. */
import { f16round } from "@petamoriken/float16";
import { allNodes, type Model, type Node } from "../../graph/graph.js";
import type { Tensor } from "../../graph/tensor.js";
import { holdsWeights } from "../../ops/operands.js";
import { around } from "../../ops/strided.js";
import type { WeightType } from "./precision.js";

/** A tensor with fewer elements, or fewer different ones, may lie on the levels of a narrow type by its nature. */
const LEAST_ELEMENTS = 256;
const LEAST_DIFFERENT = 64;

/** The narrow type, if any, on whose levels more of the converted model's weights lie than of the source's. */
export function narrowedWeights(source: Model, converted: Model): WeightType | undefined {
  return (["int8", "float16"] as const).find((type) => {
    const count = countOnLevels(converted, type);
    return count > 0 && count > 1.1 * countOnLevels(source, type);
  });
}

function countOnLevels({ graph }: Model, type: WeightType): number {
  const weightsOf = (node: Node) =>
    node.inputs.filter((_, slot) => holdsWeights(node, slot) || (node.op === "dequantize" && slot === 0));
  const constants = new Set(allNodes(graph).flatMap((node) => weightsOf(node).flatMap((x) => x.constant ?? [])));
  const narrow = [...constants].filter((tensor) => tensor.size >= LEAST_ELEMENTS && isOnLevels(tensor, type));
  return narrow.reduce((sum, tensor) => sum + tensor.size, 0);
}

function isOnLevels(tensor: Tensor, type: WeightType): boolean {
  if (tensor.dtype !== "float32" && tensor.dtype !== type) return false;
  const values = tensor.transient().numeric;
  const different = new Set<number>();
  for (let i = 0; i < values.length && different.size < LEAST_DIFFERENT; i++) different.add(values[i]);
  if (different.size < LEAST_DIFFERENT) return false;
  if (tensor.dtype === type) return true;
  if (type === "int8") return tensor.shape.some((_, axis) => isOnInt8Levels(values, tensor.shape, axis));
  for (const value of values) if (f16round(value) !== value) return false;
  return true;
}

/** Each channel along `axis` holds whole multiples of its peak / 127. A zero and the peak itself do so in any tensor. */
function isOnInt8Levels(values: ArrayLike<number>, shape: readonly number[], axis: number): boolean {
  const [outer, channels, inner] = around(shape, axis);
  let between = 0;
  for (let channel = 0; channel < channels; channel++) {
    const at = (i: number) => values[(Math.floor(i / inner) * channels + channel) * inner + (i % inner)];
    const members = Array.from({ length: outer * inner }, (_, i) => at(i));
    const step = members.reduce((peak, value) => Math.max(peak, Math.abs(value)), 0) / 127;
    if (members.some((value) => Math.abs(value / step - Math.round(value / step)) > 1e-3)) return false;
    between += members.filter((value) => value !== 0 && Math.abs(value) < 126.5 * step).length;
  }
  return between >= LEAST_DIFFERENT;
}
