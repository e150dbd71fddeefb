/** The sine and cosine by their Taylor series, in float32. A GPU's own are off by a fixed amount, which leaves a small one no digits. */
import type { Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";

/** Up to this angle, either series is right to 1e-6. */
export const LARGEST_ANGLE = Math.PI + 0.5;
const TERMS = 11;

const factorial = (n: number): number => (n > 1 ? n * factorial(n - 1) : 1);

/** 1/first! - x²/(first + 2)! + x⁴/(first + 4)! - … */
function alternating(b: Builder, x: Value, first: number): Value {
  const square = b.mul(x, x);
  const [highest, ...others] = indices(TERMS)
    .map((i) => (-1) ** i / factorial(first + 2 * i))
    .reverse();
  return others.reduce((rest, coefficient) => b.add(b.mul(square, rest), coefficient), b.scalar(highest, x.dtype));
}

export const sineBySeries = (b: Builder, angle: Value): Value => b.mul(angle, alternating(b, angle, 1));

export const cosineBySeries = (b: Builder, angle: Value): Value => alternating(b, angle, 0);
