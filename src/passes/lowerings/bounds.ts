/** What the ops behind a value tell of its least and greatest element. */
import { extremes, isFloat } from "../../graph/dtype.js";
import { type Node, type OpName, producedBy, type Value } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import { dataOperands } from "../../ops/operands.js";

type Interval = readonly [least: number, greatest: number];

/** How far the search goes back. */
const MOST_STEPS = 12;

/** A larger constant of floats holds weights, which are not worth reading. */
const MOST_FLOATS = 2 ** 16;

const OWN_BOUNDS: { readonly [K in OpName]?: Interval } = {
  sigmoid: [0, 1],
  softmax: [0, 1],
  hard_sigmoid: [0, 1],
  tanh: [-1, 1],
  sin: [-1, 1],
  cos: [-1, 1],
  softplus: [0, Infinity],
  gelu: [-1, Infinity],
  hard_swish: [-1, Infinity],
};

/** Each result's element is one of the operands'. */
const CHOOSING = new Set<OpName>(["select", "reduce_max", "reduce_min", "max_pool"]);

const hull = (intervals: readonly Interval[]): Interval =>
  intervals.reduce(([low, high], [least, greatest]) => [Math.min(low, least), Math.max(high, greatest)]);

export const isSwish = ({ op, inputs }: Node) =>
  op === "mul" && inputs.some(({ producer }, i) => producer?.op === "sigmoid" && producer.inputs[0] === inputs[1 - i]);

/** A NaN has no place in the order, and is left out. */
function ofNumbers(elements: readonly number[]): Interval {
  const least = elements.reduce((x, y) => (y < x ? y : x), Infinity);
  return [least, elements.reduce((x, y) => (y > x ? y : x), -Infinity)];
}

const negated = ([low, high]: Interval): Interval => [-high, -low];
const sum = (x: Interval, y: Interval): Interval => [x[0] + y[0], x[1] + y[1]];
const product = (x: Interval, y: Interval) => ofNumbers(x.flatMap((a) => y.map((b) => (a && b ? a * b : 0))));
const magnitude = ([low, high]: Interval): Interval => [Math.max(low, -high, 0), Math.max(-low, high)];

/** For a function that never falls. */
const rising =
  (f: (x: number) => number) =>
  ([low, high]: Interval): Interval => [f(low), f(high)];

/** The bounds of a result, from those of the operands. */
const ARITHMETIC: { readonly [K in OpName]?: (x: Interval, y: Interval) => Interval } = {
  neg: negated,
  abs: magnitude,
  add: sum,
  sub: (x, y) => sum(x, negated(y)),
  mul: product,
  div: (x, [low, high]) => (low > 0 || high < 0 ? product(x, [1 / high, 1 / low]) : [-Infinity, Infinity]),
  max: (x, y) => [Math.max(x[0], y[0]), Math.max(x[1], y[1])],
  min: (x, y) => [Math.min(x[0], y[0]), Math.min(x[1], y[1])],
  relu: rising((x) => Math.max(x, 0)),
  exp: rising(Math.exp),
  sqrt: rising((x) => Math.sqrt(Math.max(x, 0))),
  rsqrt: ([low, high]) => [1 / Math.sqrt(high), 1 / Math.sqrt(Math.max(low, 0))],
  reduce_mean: (x) => x,
  average_pool: ([low, high]) => [Math.min(low, 0), Math.max(high, 0)],
  reduce_sum: ([low, high]) => [low < 0 ? -Infinity : 0, high > 0 ? Infinity : 0],
};

const isSquare = ({ op, inputs: [x, y] }: Node) => op === "mul" && x === y;

function ofArithmetic(node: Node, boundsOf: (operand: Value) => Interval): Interval | undefined {
  const formula = ARITHMETIC[node.op];
  const isRounded = !isFloat(node.outputs[0].dtype) && (node.op === "div" || node.op === "reduce_mean");
  if (!formula || isRounded) return undefined;
  const [x, y] = node.inputs.map(boundsOf);
  return isSquare(node) ? product(magnitude(x), magnitude(x)) : formula(x, y);
}

/** In x - max(x), the axes of the maximum. */
function axesOfPeak(node: Node | undefined): readonly number[] | undefined {
  if (node?.op !== "sub" || !isFloat(node.outputs[0].dtype)) return undefined;
  const peak = producedBy(node.inputs[1], "reduce_max");
  return peak?.attrs.keepDims && peak.inputs[0] === node.inputs[0] ? peak.attrs.axes : undefined;
}

/** The sum of exp(x - max(x)) in a softmax that is spelled out. One of its terms is 1. */
function isSumWithPeak(node: Node): boolean {
  if (node.op !== "reduce_sum") return false;
  const axes = axesOfPeak(producedBy(node.inputs[0], "exp")?.inputs[0].producer);
  return !!axes?.every((axis) => node.attrs.axes.includes(axis));
}

function ofResult(node: Node, boundsOf: (operand: Value) => Interval): Interval | undefined {
  if (node.op === "clip") return [node.attrs.min, node.attrs.max];
  if (node.op === "elu" && node.attrs.alpha >= 0) return [-node.attrs.alpha, Infinity];
  if (node.op === "arg_max" || node.op === "arg_min") return [0, Number(node.inputs[0].shape[node.attrs.axis])];
  if (axesOfPeak(node)) return [-Infinity, 0];
  if (isSumWithPeak(node)) return [1, Infinity];
  if (isSwish(node)) return [-1, Infinity];
  if (node.op === "cast" && !isFloat(node.attrs.to)) return rising(Math.trunc)(boundsOf(node.inputs[0]));
  const passesOn = node.op === "cast" || CHOOSING.has(node.op) || definitionOf(node).moves;
  return passesOn ? hull(dataOperands(node).map(boundsOf)) : (OWN_BOUNDS[node.op] ?? ofArithmetic(node, boundsOf));
}

/** Whether every element that is not NaN is sure to lie between the two numbers, as far as rounding allows. */
export function liesWithin(value: Value, lowest: number, highest: number): boolean {
  const known = new Map<Value, Interval>();

  function boundsOf(x: Value, steps: number): Interval {
    if (x.constant && (x.constant.size <= MOST_FLOATS || !isFloat(x.dtype))) return ofNumbers(x.constant.numbers());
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
