/**
 * The accelerator takes a remainder as x - floor(x / y)·y, and the product's rounding can make that wrong by all of y.
 * With y in two parts of 12 bits, both products are exact for quotients up to 4,096.
 */
import { refuse } from "../../../../../graph/errors.js";
import { Tensor } from "../../../../../graph/tensor.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

function leadingBits(value: number): number {
  const unit = 2 ** (Math.floor(Math.log2(Math.abs(value))) - 11);
  return Math.trunc(value / unit) * unit;
}

export const exactRemainder: Lowering = (b, { op, inputs: [x, y] }, _, { name }) => {
  if (op !== "mod" || x.dtype !== "float32") return undefined;
  const divisors = y.constant?.numbers();
  if (!y.constant || !divisors?.every((divisor) => divisor !== 0 && Number.isFinite(divisor))) {
    return refuse(`${name} has an exact remainder of floats only for a constant divisor`);
  }
  const high = b.constant(Tensor.of("float32", y.constant.shape, divisors.map(leadingBits)));
  const quotient = b.floor(b.div(x, y));
  const rest = b.sub(b.sub(x, b.mul(quotient, high)), b.mul(quotient, b.sub(y, high)));
  // The quotient may have been rounded to the next whole number, either way.
  const signed = b.mul(rest, b.op("sign", [y]));
  return b.select(b.less(signed, 0), b.add(rest, y), b.select(b.less(signed, b.abs(y)), rest, b.sub(rest, y)));
};
