/** Where a model makes an infinity or a NaN itself, from ordinary values. */
import { type Node, splatOf, type Value } from "../../graph/graph.js";
import { largestFinite } from "../../ops/recipes/special.js";
import { liesWithin } from "../lowerings/bounds.js";
import { isFiniteThroughout } from "../rounding.js";

/** A runtime may flush anything smaller to zero. */
const LEAST_NORMAL = 2 ** -126;

const isPositive = (x: Value) => liesWithin(x, LEAST_NORMAL, Infinity);
const mayBeNegative = (x: Value) => !liesWithin(x, 0, Infinity);
const mayBeZero = (x: Value) => !isPositive(x) && !liesWithin(x, -Infinity, -LEAST_NORMAL);

function hasZero({ constant }: Value): boolean | undefined {
  return constant?.numbers().includes(0);
}

const dividesByZero = (divisor: Value) => hasZero(divisor) ?? mayBeZero(divisor);

/** Whether the op may meet a pole, or overflow at an operand as small as 100. */
function mayBeInfinite({ op, inputs: [x, y] }: Node): boolean {
  switch (op) {
    case "div":
    case "floor_div":
      return dividesByZero(y);
    case "log":
    case "rsqrt":
      return mayBeZero(x);
    case "pow":
      return splatOf(y) === undefined || (mayBeNegative(y) && mayBeZero(x));
    case "exp":
      return !liesWithin(x, -Infinity, Math.log(largestFinite(x.dtype)));
    default:
      return false;
  }
}

export function isInfiniteSource({ constant, producer }: Value): boolean {
  return constant ? !isFiniteThroughout(constant) : !!producer && mayBeInfinite(producer);
}

/** Whether an operand may lie outside the op's domain, or be an infinity of which it makes NaN. */
function mayBeNaN({ op, inputs: [x, y] }: Node, infinite: ReadonlySet<Value>): boolean {
  switch (op) {
    case "div":
    case "floor_div":
    case "mod":
      return dividesByZero(y) || (infinite.has(x) && infinite.has(y));
    case "log":
    case "sqrt":
    case "rsqrt":
      return mayBeNegative(x);
    case "pow":
      return mayBeNegative(x) && !Number.isInteger(splatOf(y));
    case "add":
    case "sub":
      return infinite.has(x) && infinite.has(y);
    case "mul":
      return (infinite.has(x) && mayBeZero(y)) || (infinite.has(y) && mayBeZero(x));
    case "sin":
    case "cos":
    case "softmax":
    case "log_softmax":
      return infinite.has(x);
    default:
      return false;
  }
}

/** `infinite` has the values that may be infinite. */
export function isNaNSource({ constant, producer }: Value, infinite: ReadonlySet<Value>): boolean {
  if (constant) return !isFiniteThroughout(constant) && constant.numbers().some(Number.isNaN);
  return !!producer && mayBeNaN(producer, infinite);
}
