/** What the ops behind a value tell of its least and greatest element. */
import { extremes, isFloat } from "../../graph/dtype.js";
import type { Node, OpName, Value } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import { dataOperands } from "../../ops/operands.js";

type Interval = readonly [least: number, greatest: number];

/** How far the search goes back. */
const MOST_STEPS = 12;

const OWN_BOUNDS: { readonly [K in OpName]?: Interval } = {
  sigmoid: [0, 1],
  softmax: [0, 1],
  hard_sigmoid: [0, 1],
  tanh: [-1, 1],
  sin: [-1, 1],
  cos: [-1, 1],
  relu: [0, Infinity],
  exp: [0, Infinity],
  sqrt: [0, Infinity],
  softplus: [0, Infinity],
  gelu: [-1, Infinity],
  hard_swish: [-1, Infinity],
};

/** Each result's element is one of the operands'. */
const CHOOSING = new Set<OpName>(["select", "max", "min", "reduce_max", "reduce_min", "max_pool"]);

const hull = (intervals: readonly Interval[]): Interval =>
  intervals.reduce(([low, high], [least, greatest]) => [Math.min(low, least), Math.max(high, greatest)]);

const isSwish = ({ op, inputs }: Node) =>
  op === "mul" && inputs.some(({ producer }, i) => producer?.op === "sigmoid" && producer.inputs[0] === inputs[1 - i]);

function ofConstant(elements: readonly number[]): Interval {
  return [elements.reduce((x, y) => Math.min(x, y), Infinity), elements.reduce((x, y) => Math.max(x, y), -Infinity)];
}

function ofResult(node: Node, boundsOf: (operand: Value) => Interval): Interval | undefined {
  if (node.op === "clip") return [node.attrs.min, node.attrs.max];
  if (node.op === "elu" && node.attrs.alpha >= 0) return [-node.attrs.alpha, Infinity];
  if (node.op === "arg_max" || node.op === "arg_min") return [0, Number(node.inputs[0].shape[node.attrs.axis])];
  if (isSwish(node)) return [-1, Infinity];
  const passesOn = node.op === "cast" || CHOOSING.has(node.op) || definitionOf(node).moves;
  return passesOn ? hull(dataOperands(node).map(boundsOf)) : OWN_BOUNDS[node.op];
}

/** Whether every element is sure to lie between the two numbers. */
export function liesWithin(value: Value, lowest: number, highest: number): boolean {
  const known = new Map<Value, Interval>();

  function boundsOf(x: Value, steps: number): Interval {
    if (x.constant) return ofConstant(x.constant.numbers());
    const [low, high] = isFloat(x.dtype) ? [-Infinity, Infinity] : extremes(x.dtype).map(Number);
    const earlier = (operand: Value) => known.get(operand) ?? boundsOf(operand, steps - 1);
    const found = x.producer && steps > 0 ? ofResult(x.producer, earlier) : undefined;
    // A cast wraps what does not fit, and makes a boolean of anything.
    const bounds: Interval = found && found[0] >= low && found[1] <= high && x.dtype !== "bool" ? found : [low, high];
    known.set(x, bounds);
    return bounds;
  }

  const [least, greatest] = boundsOf(value, MOST_STEPS);
  return least >= lowest && greatest <= highest;
}
