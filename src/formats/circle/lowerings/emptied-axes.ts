/**
 * A slice may leave nothing of a dynamic axis. `onert` then broadcasts that axis to one position, and crashes on a sum over it.
 * So an op that computes on such an axis gets one more position, which is cut off again or does not count.
 *
 *   x[2:] * 3      →   (pad(x[2:]) * 3)[:-1]
 *   sum(x[2:])     →   sum(pad(x[2:], 0))
 */
import * as D from "../../../graph/dim.js";
import { extremes, isFloat } from "../../../graph/dtype.js";
import { allNodes, type Call, type Graph, type Node, type Value } from "../../../graph/graph.js";
import { fixedSize, indices, repeated } from "../../../graph/shape.js";
import { type AxisMap, axesIn, strandsOfResult } from "../../../ops/axes/map.js";
import { axisMapOf } from "../../../ops/axes/queries.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { definitionOf } from "../../../ops/index.js";
import type { Pass } from "../../../passes/capabilities.js";
import { IMAGE_OPS, keysOf } from "../../../passes/empties/emptiness.js";
import { rewrite } from "../../../passes/rewrite.js";

/** A slice with constant bounds is shortest at one of these. `onert` takes no input of size 0. */
const INPUT_SIZES = [1, 2 ** 28];

function mayBeEmptied(size: D.Dim): boolean {
  if (typeof size === "number") return false;
  const values = INPUT_SIZES.map((each) => D.substitute(size, () => each));
  return values.some((value) => D.atMost(value, 0));
}

export const isAmong = (sizes: readonly D.Dim[]) => (size: D.Dim) => sizes.some((each) => D.same(each, size));

/** Those that slices give, and those that are made of them. A window fails on an empty axis in the source too. */
export function emptiedSizes(graph: Graph): D.Dim[] {
  const emptied: D.Dim[] = [];
  for (const { op, inputs, outputs } of allNodes(graph)) {
    const given = inputs.flatMap(({ shape }) => shape);
    if (op !== "slice" && (IMAGE_OPS.has(op) || !given.some(isAmong(emptied)))) continue;
    const made = outputs.flatMap(({ shape }) => shape).filter((size) => !isAmong([...given, ...emptied])(size));
    emptied.push(...made.filter(mayBeEmptied));
  }
  return emptied;
}

/** The element that changes no result, if the op combines positions and has one. */
function neutralOf({ op, inputs: [{ dtype }] }: Call): number | undefined {
  if (op === "reduce_sum" || op === "reduce_any" || op === "matmul" || op === "linear") return 0;
  if (op === "reduce_prod" || op === "reduce_all") return 1;
  if (op === "softmax" || op === "log_softmax") return -Infinity;
  if (op !== "reduce_max" && op !== "reduce_min") return undefined;
  const [lowest, highest] = isFloat(dtype) ? [-Infinity, Infinity] : extremes(dtype).map(Number);
  return op === "reduce_max" ? lowest : highest;
}

/** x[1:] and x[:-1] are as long as each other, by different formulas. */
function agree(a: D.Dim, b: D.Dim): boolean {
  const names = [a, b].flatMap(keysOf);
  const valueAt = (size: D.Dim, n: number) => D.substitute(size, ({ name, key }) => n + names.indexOf(name ?? key));
  return [...indices(64), ...INPUT_SIZES].every((n) => D.same(valueAt(a, n), valueAt(b, n)));
}

/** The emptied strands that one more position does not harm. */
function strandsToPad(node: Node, map: AxisMap, emptied: readonly D.Dim[]): number[] {
  return indices(map.roles.length).filter((strand) => {
    if (map.roles[strand] !== "through" && neutralOf(node) === undefined) return false;
    const all = node.inputs.flatMap(({ shape }, i) => axesIn(map.operands[i] ?? [], strand).map((axis) => shape[axis]));
    const sizes = all.filter((size) => size !== 1);
    if (!sizes.some(isAmong(emptied))) return false;
    const other = sizes.find((size) => !agree(size, sizes[0]));
    if (other === undefined || map.roles[strand] !== "through") return true;
    // A fixed size fits no empty one, and arithmetic gets operands that are spread, which fails with an error.
    const isHarmless = sizes.some((size) => typeof size === "number") || ["add", "sub", "mul", "div"].includes(node.op);
    if (!isHarmless) fixedSize(other, "in Circle, a size that may broadcast against 0");
    return false;
  });
}

function emitPadded(b: Builder, call: Call, map: AxisMap, strands: readonly number[]): Value[] {
  // An integer may be a divisor.
  const fill = neutralOf(call) ?? 1;
  const inputs = call.inputs.map((x, i) => {
    const after = x.shape.map((size, axis) => (size !== 1 && strands.includes(map.operands[i]?.[axis] ?? -1) ? 1 : 0));
    return after.includes(1) ? b.pad(x, repeated(0, x.rank), after, fill) : x;
  });
  const kept = strands.filter((strand) => map.roles[strand] !== "reduced");
  return b.emit({ ...call, inputs }).map((padded, i) => {
    const axes = kept.flatMap((strand) => axesIn(strandsOfResult(map, i), strand));
    return axes.reduce((y, axis) => b.slice(y, axis, 0, -1), padded);
  });
}

export const padEmptiedAxes: Pass = {
  name: "pad emptied axes",
  run(graph) {
    const emptied = emptiedSizes(graph);
    if (emptied.length === 0) return graph;
    return rewrite(graph, (b, call, node) => {
      const map = definitionOf(node).moves ? undefined : axisMapOf(node);
      const strands = map ? strandsToPad(node, map, emptied) : [];
      return map && strands.length > 0 ? emitPadded(b, call, map, strands) : undefined;
    });
  },
};
