/**
 * Functions of one float, from the ops that every target has. Each keeps its relative accuracy at tiny and huge
 * values, since what follows it may be a logarithm or a division.
 */
import type { Value } from "../graph/graph.js";
import type { Builder } from "./builder/builder.js";
import { log1p, powerSeries } from "./recipes/special.js";

const withSignOf = (b: Builder, x: Value, size: Value) => b.mul(b.op("sign", [x]), size);

/** atanh(erf(x)) / x as a polynomial in x², fitted up to x = 4, from where erf is 1 in float32. */
const ERF_SERIES = [
  1.12837927, 0.102769055, -1.91827118e-4, -6.19789397e-4, 8.76397993e-5, -5.66901642e-6, 1.41893041e-7,
];

/** Within 1e-7 of its value: as good as float32, and no better. */
export function approximateErf(b: Builder, x: Value): Value | undefined {
  if (x.dtype === "float64") return undefined;
  // The last coefficients are too small for 16 bits.
  const wide = b.cast(x, "float32");
  const [slope, ...rest] = ERF_SERIES;
  const square = b.min(b.mul(wide, wide), 16);
  return b.cast(b.tanh(b.mul(wide, b.add(powerSeries(b, square, rest), slope))), x.dtype);
}

const ATAN_SERIES = [
  -0.3333314528, 0.1999355085, -0.1420889944, 0.1065626393, -0.07528964, 0.0429096138, -0.0161657367, 0.0028662257,
];

/** Abramowitz and Stegun 4.4.49, within 2e-8 on [0, 1], and atan(x) = π/2 - atan(1/x) beyond. */
export function approximateAtan(b: Builder, x: Value): Value | undefined {
  if (x.dtype === "float64") return undefined;
  const size = b.abs(x);
  const t = b.min(size, b.div(1, size));
  const angle = b.mul(t, b.add(powerSeries(b, b.mul(t, t), ATAN_SERIES), 1));
  return withSignOf(b, x, b.select(b.greater(size, 1), b.sub(Math.PI / 2, angle), angle));
}

export function roundByFloor(b: Builder, x: Value): Value {
  const low = b.floor(x);
  const fraction = b.sub(x, low);
  const odd = b.notEqual(low, b.mul(b.floor(b.mul(low, 0.5)), 2));
  const roundsUp = b.or(b.greater(fraction, 0.5), b.and(b.equal(fraction, 0.5), odd));
  return b.select(roundsUp, b.add(low, 1), low);
}

/** Through exp(|x| / 2), since exp(|x|) overflows before the result does. */
export function coshByExp(b: Builder, x: Value): Value {
  const root = b.exp(b.mul(b.abs(x), 0.5));
  return b.add(b.mul(b.mul(root, 0.5), root), b.div(0.5, b.mul(root, root)));
}

/** From here on, asinh(x) and acosh(x) are log(2x) in the dtype. Below it, x² does not overflow. */
const largeFor = ({ dtype }: Value) => (dtype === "float64" ? 2 ** 28 : 2 ** 13);

function logOfTwiceIfLarge(b: Builder, x: Value, otherwise: Value): Value {
  return b.select(b.greater(x, largeFor(x)), b.add(b.log(x), Math.LN2), otherwise);
}

/** log(|x| + sqrt(x² + 1)), with the 1 taken out of the sum. */
export function asinhByLog(b: Builder, x: Value): Value {
  const size = b.abs(x);
  const square = b.mul(x, x);
  const excess = b.add(size, b.div(square, b.add(b.sqrt(b.add(square, 1)), 1)));
  return withSignOf(b, x, logOfTwiceIfLarge(b, size, log1p(b, excess)));
}

/** log(x + sqrt(x² - 1)), likewise. */
export function acoshByLog(b: Builder, x: Value): Value {
  const above = b.sub(x, 1);
  const excess = b.add(above, b.mul(b.sqrt(above), b.sqrt(b.add(x, 1))));
  return logOfTwiceIfLarge(b, x, log1p(b, excess));
}

/** log((1 + |x|) / (1 - |x|)) / 2, likewise. */
export function atanhByLog(b: Builder, x: Value): Value {
  const size = b.abs(x);
  return withSignOf(b, x, b.mul(log1p(b, b.div(b.add(size, size), b.sub(1, size))), 0.5));
}

/** max(x, 0) + log(1 + e) with e = exp(-|x|), plus the part of e that the sum 1 + e rounded away. */
export function softplusByLog(b: Builder, x: Value): Value {
  const e = b.exp(b.neg(b.abs(x)));
  const sum = b.add(e, 1);
  const lost = b.sub(e, b.sub(sum, 1));
  return b.add(b.relu(x), b.add(b.log(sum), lost));
}

/** exp(x) - 1 = 2t / (1 - t) with t = tanh(x / 2), which does not cancel near 0. */
export function eluByTanh(b: Builder, x: Value, alpha: number): Value {
  const t = b.tanh(b.mul(b.min(x, 0), 0.5));
  return b.add(b.relu(x), b.mul(b.div(t, b.sub(1, t)), 2 * alpha));
}
