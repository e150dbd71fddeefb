/**
 * An axis may be too long for the accelerator's groups of threads. Where an op only runs through it, and there is an axis
 * to spare, it becomes two. The reshapes between two ops cancel.
 *
 *   mean(x[65536, 180], axis 1)   →   reshape(mean(x[2, 32768, 180], axis 2), [65536, 1])
 */
import type { Call, Node, Value } from "../../../../../graph/graph.js";
import { indices, repeated } from "../../../../../graph/shape.js";
import { isElementwise } from "../../../../../ops/axes/queries.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import { rulePass } from "../../../../../passes/rewrite.js";
import { MAX_RANK } from "../ops.js";
import { fitsGroups, fitsLayer, fitsReduction, MOST_GROUPS } from "../workgroups.js";

type Reduction = Extract<Call["op"], `reduce_${string}`>;

const isReduction = (call: Call): call is Call<Reduction> => call.op.startsWith("reduce_");

const sizesOf = ({ shape }: Value, rank: number) => [
  ...repeated(1, Math.max(rank - shape.length, 0)),
  ...shape.map(Number),
];

function isTooLong(node: Node): boolean {
  const result = sizesOf(node.outputs[0], MAX_RANK);
  // Its slopes have to run along the last axis.
  if (node.op === "prelu") return false;
  if (isElementwise(node)) return !fitsGroups(result);
  if (node.op === "linear") return !fitsLayer(result);
  return isReduction(node) && !fitsReduction(sizesOf(node.inputs[0], MAX_RANK), result);
}

/** What takes the place of an axis of this size. */
function partsOf(size: number): number[] {
  if (size <= MOST_GROUPS) return size === 1 ? [] : [size];
  let count = Math.ceil(size / MOST_GROUPS);
  while (size % count !== 0) count++;
  return [count, size / count];
}

/** `parts` has what takes the place of each axis. An operand stays broadcast where it is. */
function regrouped(b: Builder, x: Value, parts: readonly number[][]): Value {
  const sizes = sizesOf(x, parts.length).flatMap((size, axis) => parts[axis].map((part) => (size === 1 ? 1 : part)));
  return b.reshape(x, sizes);
}

function combinedAxes(call: Call): readonly number[] {
  if (isReduction(call)) return call.attrs.axes;
  return call.op === "linear" ? [call.inputs[0].rank - 1] : [];
}

function onShorterAxes(b: Builder, call: Call, y: Value): Value | undefined {
  const [x, ...others] = call.inputs;
  const combined = combinedAxes(call);
  const sizes = (isElementwise(call) ? y : x).shape.map(Number);
  // A last size of 1 keeps a maximum away from the channels.
  const stays = (axis: number) => combined.includes(axis) || (axis === sizes.length - 1 && sizes[axis] === 1);
  const parts = sizes.map((size, axis) => (stays(axis) ? [size] : partsOf(size)));
  const origins = parts.flatMap((each, axis) => each.map(() => axis));
  if (origins.length > MAX_RANK) return undefined;
  if (isElementwise(call)) return b.emit({ ...call, inputs: call.inputs.map((each) => regrouped(b, each, parts)) })[0];
  if (!isReduction(call)) return b.emit({ ...call, inputs: [regrouped(b, x, parts), ...others] })[0];
  const axes = indices(origins.length).filter((axis) => combined.includes(origins[axis]));
  return b.op(call.op, [regrouped(b, x, parts)], { ...call.attrs, axes });
}

export const splitLongAxes = rulePass("split long axes", isTooLong, () => (b, call, node) => {
  const [y] = node.outputs;
  const result = isTooLong(node) ? onShorterAxes(b, call, y) : undefined;
  return result && b.reshape(result, y.shape);
});
