/** Functions of one number. */

import * as D from "../graph/dim.js";
import { BYTES, type DType, extremes, isFloat, isInteger, isUnsigned } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import { type NoAttributes, producedBy, type Value } from "../graph/graph.js";
import { roundToEven, Tensor } from "../graph/tensor.js";
import {
  acoshByLog,
  approximateAtan,
  approximateErf,
  asinhByLog,
  atanhByLog,
  coshByExp,
  roundByFloor,
} from "./approximations.js";
import { ELEMENTWISE } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { type Definition, type Family, floatDType, isNumeric, sharedDType } from "./definition.js";
import { mapElements } from "./strided.js";

type Plain =
  | ("neg" | "abs" | "sign" | "floor" | "ceil" | "round" | "sqrt" | "rsqrt" | "exp" | "log" | "erf")
  | ("sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh")
  | ("is_nan" | "is_inf" | "not" | "bit_not");

declare module "../graph/graph.js" {
  interface OpAttributes extends Record<Plain, NoAttributes> {
    /** Floats truncate towards zero, integers wrap, and anything but zero is true. */
    cast: { readonly to: DType };
  }
}

/** An elementwise function of one float. */
export function floatFunction<A = NoAttributes>(
  f: (x: number, attrs: A) => number,
  decompose?: (b: Builder, x: Value, attrs: A) => Value | undefined,
): Definition<A> {
  return {
    operands: ["x"],
    axes: ELEMENTWISE,
    infer: ([x]) => ({ dtype: floatDType(x), shape: x.shape }),
    evaluate: (inputs, attrs, result) => mapElements<number>(inputs, result, (x) => f(x, attrs)),
    decompose: decompose && ((b, [x], attrs) => decompose(b, x, attrs)),
  };
}

/** For a formula of so many steps that 16-bit floats would lose digits on the way. */
const roundingOnce = (formula: (b: Builder, x: Value) => Value) => (b: Builder, x: Value) =>
  x.dtype === "float64" ? formula(b, x) : b.cast(formula(b, b.cast(x, "float32")), x.dtype);

function unary(
  accepts: (dtype: DType) => boolean,
  f: (x: number | bigint) => number | bigint | boolean,
  rest: Partial<Definition<NoAttributes>>,
  dtype?: DType,
): Definition<NoAttributes> {
  return {
    operands: ["x"],
    axes: ELEMENTWISE,
    infer([x]) {
      ensure(accepts(sharedDType(x)), () => `the operand cannot be ${x.dtype}`);
      return { dtype: dtype ?? x.dtype, shape: x.shape };
    },
    evaluate: (inputs, _, result) => mapElements(inputs, result, f),
    ...rest,
  };
}

/** The Taylor series of exp(x²)·erf(x), whose terms are all positive. Past 6, erf is 1 in double precision. */
export function erf(x: number): number {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  let sum = x;
  let term = x;
  for (let n = 3; Math.abs(term) > 1e-17 * Math.abs(sum); n += 2) {
    term *= (2 * x * x) / n;
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

function magnitudeOf(x: number | bigint): number | bigint {
  if (typeof x === "number") return Math.abs(x);
  return x < 0 ? -x : x;
}

const cathetus = (b: Builder, x: Value) => b.sqrt(b.mul(b.sub(1, x), b.add(x, 1)));

/** Whether every value of one dtype is a value of the other. */
export function holdsExactly(from: DType, to: DType): boolean {
  if (from === to) return true;
  if (from === "string" || to === "string") return false;
  const digits: Partial<Record<DType, number>> = { bfloat16: 8, float16: 11, float32: 24, float64: 53 };
  if (isFloat(from)) return to === "float64" || (to === "float32" && from !== "float64");
  const [low, high] = extremes(from);
  const [least, most] = isFloat(to) ? [-(2 ** (digits[to] ?? 0)), 2 ** (digits[to] ?? 0)] : extremes(to);
  return low >= least && high <= most;
}

export const mathOps: Family<Plain | "cast"> = {
  neg: unary(isNumeric, (x) => -x, {
    symbolic: ([x]) => D.mul(x, -1),
    decompose: (b, [x]) => (isFloat(x.dtype) ? b.mul(x, -1) : b.sub(0, x)),
  }),
  abs: unary(isNumeric, magnitudeOf, {
    symbolic: ([x]) => (D.atMost(0, x) ? x : D.UNKNOWN),
    simplify: (_, [x]) => (isUnsigned(x.dtype) ? x : undefined),
    decompose: (b, [x]) => b.max(x, b.neg(x)),
  }),
  sign: unary(isNumeric, (x) => Math.sign(Number(x)), {
    picks: true,
    decompose: (b, [x]) => b.select(b.greater(x, 0), b.scalar(1, x.dtype), b.select(b.less(x, 0), -1, x)),
  }),
  floor: floatFunction(Math.floor),
  ceil: floatFunction(Math.ceil, (b, x) => b.neg(b.floor(b.neg(x)))),
  /** Ties go to the even neighbour. */
  round: floatFunction(roundToEven, roundByFloor),
  sqrt: floatFunction(Math.sqrt),
  rsqrt: floatFunction(
    (x) => 1 / Math.sqrt(x),
    (b, x) => b.div(1, b.sqrt(x)),
  ),
  exp: floatFunction(Math.exp),
  log: floatFunction(Math.log),
  erf: floatFunction(erf, approximateErf),
  sin: floatFunction(Math.sin),
  cos: floatFunction(Math.cos),
  tan: floatFunction(Math.tan, (b, x) => b.div(b.op("sin", [x]), b.op("cos", [x]))),
  asin: floatFunction(Math.asin, (b, x) => b.op("atan2", [x, cathetus(b, x)])),
  acos: floatFunction(Math.acos, (b, x) => b.op("atan2", [cathetus(b, x), x])),
  atan: floatFunction(Math.atan, approximateAtan),
  sinh: floatFunction(Math.sinh, (b, x) => b.mul(b.tanh(x), b.op("cosh", [x]))),
  cosh: floatFunction(Math.cosh, coshByExp),
  tanh: floatFunction(Math.tanh),
  asinh: floatFunction(Math.asinh, roundingOnce(asinhByLog)),
  acosh: floatFunction(Math.acosh, roundingOnce(acoshByLog)),
  atanh: floatFunction(Math.atanh, roundingOnce(atanhByLog)),
  is_nan: unary(isFloat, Number.isNaN, { decompose: (b, [x]) => b.not(b.equal(x, x)) }, "bool"),
  is_inf: unary(
    isFloat,
    (x) => x === Infinity || x === -Infinity,
    { decompose: (b, [x]) => b.equal(b.abs(x), Infinity) },
    "bool",
  ),
  not: unary(
    (dtype) => dtype === "bool",
    (x) => !x,
    { symbolic: ([x]) => D.sub(1, x), simplify: (_, [x]) => producedBy(x, "not")?.inputs[0] },
  ),
  bit_not: unary(isInteger, (x) => ~x, {
    decompose: (b, [x]) => b.sub(isUnsigned(x.dtype) ? extremes(x.dtype)[1] : -1, x),
  }),
  cast: {
    operands: ["x"],
    axes: ELEMENTWISE,
    infer([x], { to }) {
      ensure(sharedDType(x) === to || (x.dtype !== "string" && to !== "string"), "a cast cannot take or give strings");
      return { dtype: to, shape: x.shape };
    },
    evaluate([x], { to }) {
      const { data } = x;
      return Tensor.generate(to, x.shape, (i) => data[i]);
    },
    symbolic([x], { to }) {
      // The builder drops what does not fit the new dtype.
      if (to !== "bool" || x === 0) return x;
      const [low, high] = D.bounds(x);
      return low > 0 || high < 0 ? 1 : D.UNKNOWN;
    },
    simplify(_, [x], { to }) {
      if (x.dtype === to) return x;
      // Only round trips go: a target may need two casts where it lacks the direct one.
      const source = producedBy(x, "cast")?.inputs[0];
      const wrapsBack = isInteger(to) && isInteger(x.dtype) && BYTES[x.dtype] >= BYTES[to];
      return source?.dtype === to && (wrapsBack || holdsExactly(to, x.dtype)) ? source : undefined;
    },
    decompose(b, [x], { to }) {
      if (to === "bool") return b.notEqual(x, 0);
      return x.dtype === "bool" ? b.select(x, b.scalar(1, to), 0) : undefined;
    },
  },
};
