/**
 * The accelerator takes a remainder as x - floor(x / y)·y, and the product's rounding can make that wrong by all of y.
 * With y in two parts of 12 bits, both products are exact for quotients up to 4,096. A larger x is first brought down
 * by multiples of y, as in long division.
 */
import { refuse } from "../../../../../graph/errors.js";
import type { Value } from "../../../../../graph/graph.js";
import { Tensor } from "../../../../../graph/tensor.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import { liesWithin } from "../../../../../passes/lowerings/bounds.js";

/** Of a quotient, in each step of the division. */
const BITS = 11;
/** Each float32 is under 2^BITS times a number with this exponent. */
const TOP_EXPONENT = 128 - BITS;

const exponentOf = (value: number) => Math.floor(Math.log2(Math.abs(value)));

function leadingBits(value: number): number {
  const unit = 2 ** (exponentOf(value) - BITS);
  return Math.trunc(value / unit) * unit;
}

/** Less the nearest multiple, which leaves a number that a float holds exactly. */
function lessMultiple(b: Builder, x: Value, divisor: Tensor): Value {
  const y = b.constant(divisor);
  const high = b.constant(Tensor.of("float32", divisor.shape, divisor.numbers().map(leadingBits)));
  const quotient = b.op("round", [b.div(x, y)]);
  return b.sub(b.sub(x, b.mul(quotient, high)), b.mul(quotient, b.sub(y, high)));
}

/** A number with the same remainder as `x`, and a small quotient. */
function broughtDown(b: Builder, x: Value, divisor: Tensor): Value {
  const divisors = divisor.numbers();
  const least = divisors.reduce((smallest, y) => Math.min(smallest, Math.abs(y)), Infinity);
  const reach = least * 2 ** BITS;
  if (liesWithin(x, -reach, reach)) return x;
  let rest = x;
  for (let shift = TOP_EXPONENT - exponentOf(least); shift > 0; shift -= BITS) {
    const multiples = divisors.map((y) => y * 2 ** Math.max(0, Math.min(shift, TOP_EXPONENT - exponentOf(y))));
    rest = lessMultiple(b, rest, Tensor.of("float32", divisor.shape, multiples));
  }
  // In float16, a phone's default, the multiples are infinite and `rest` is NaN.
  return b.select(b.less(b.abs(x), reach), x, rest);
}

export const exactRemainder: Lowering = (b, { op, inputs: [x, y] }, _, { name }) => {
  if (op !== "mod" || x.dtype !== "float32") return undefined;
  if (!y.constant?.numbers().every((divisor) => divisor !== 0 && Number.isFinite(divisor))) {
    return refuse(`${name} has an exact remainder of floats only for a constant divisor`);
  }
  const rest = lessMultiple(b, broughtDown(b, x, y.constant), y.constant);
  const hasOtherSign = b.less(b.mul(rest, b.op("sign", [y])), 0);
  return b.select(hasOtherSign, b.add(rest, y), rest);
};
