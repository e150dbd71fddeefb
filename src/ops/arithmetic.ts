/** Functions of two numbers of one dtype, broadcast as in NumPy. Integers wrap. */

import * as D from "../graph/dim.js";
import { BYTES, type DType, isFloat, isInteger, isUnsigned, isWide } from "../graph/dtype.js";
import { EvaluationError, ensure } from "../graph/errors.js";
import { type NoAttributes, splatOf, type Value } from "../graph/graph.js";
import { broadcastShapes, sameShape } from "../graph/shape.js";
import type { Type } from "../graph/type.js";
import { ELEMENTWISE } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { type Definition, type Family, sharedDType } from "./definition.js";
import { mapElements, scaledFloats } from "./strided.js";

type Arithmetic = "add" | "sub" | "mul" | "div" | "floor_div" | "mod" | "rem" | "pow" | "max" | "min" | "atan2";

declare module "../graph/graph.js" {
  interface OpAttributes extends Record<Arithmetic, NoAttributes> {}
}

export function inferBinary(accepts: (dtype: DType) => boolean, result?: DType) {
  return ([x, y]: readonly Value[]): Type => {
    ensure(accepts(sharedDType(x, y)), () => `the operands cannot be ${x.dtype}`);
    return { dtype: result ?? x.dtype, shape: broadcastShapes(x.shape, y.shape) };
  };
}

function arithmetic(
  floats: ((x: number, y: number) => number) | undefined,
  integers: ((x: bigint, y: bigint) => bigint) | undefined,
  rest: Partial<Definition<NoAttributes>>,
): Definition<NoAttributes> & Required<Pick<Definition<NoAttributes>, "evaluate">> {
  return {
    operands: ["x", "y"],
    axes: ELEMENTWISE,
    infer: inferBinary((dtype) => (!!floats && isFloat(dtype)) || (!!integers && isInteger(dtype))),
    evaluate(inputs, _, result) {
      if (floats && isFloat(result.dtype)) return mapElements(inputs, result, floats);
      ensure(integers, "the operands cannot be integers");
      if (isWide(result.dtype)) return mapElements(inputs, result, integers);
      return mapElements<number>(inputs, result, (x, y) => integers(BigInt(x), BigInt(y)));
    },
    ...rest,
  };
}

/** Drops an operand that is all `element`, on the right or on either side, unless it broadcasts the other. */
export function neutral(element: number, commutes: boolean) {
  return (_: Builder, [x, y]: readonly Value[], __: NoAttributes, result: Type): Value | undefined => {
    if (splatOf(y) === element && sameShape(x.shape, result.shape)) return x;
    return commutes && splatOf(x) === element && sameShape(y.shape, result.shape) ? y : undefined;
  };
}

const product = arithmetic(
  (x, y) => x * y,
  (x, y) => x * y,
  { symbolic: ([x, y]) => D.mul(x, y), simplify: neutral(1, true) },
);

function divisor(y: bigint): bigint {
  if (y === 0n) throw new EvaluationError("an integer is divided by zero");
  return y;
}

const integerMod = (x: bigint, y: bigint) => ((x % divisor(y)) + y) % y;
const symbolicMod = (x: D.Dim, y: D.Dim) => D.sub(x, D.mul(D.floorDiv(x, y), y));
const nonNegative = (x: D.Dim, y: D.Dim) => D.atMost(0, x) && D.atMost(0, y);

function integerPow(x: bigint, y: bigint): bigint {
  if (y < 0n) return x === 1n || x === -1n ? x ** -(y % 2n) : 0n;
  let power = 1n;
  for (let [base, rest] = [x, y]; rest > 0n; rest >>= 1n, base = BigInt.asUintN(64, base * base)) {
    if (rest & 1n) power = BigInt.asUintN(64, power * base);
  }
  return power;
}

/** How many bits the exponents have, without their sign. */
function exponentBits({ constant, dtype }: Value): number {
  if (!constant) return 8 * BYTES[dtype];
  const largest = constant.numbers().reduce((most, exponent) => Math.max(most, Math.abs(exponent)), 0);
  return largest.toString(2).length;
}

/** Square and multiply. */
function powByBits(b: Builder, x: Value, y: Value): Value {
  let power = b.scalar(1, x.dtype);
  let base = x;
  let rest = y;
  for (let bits = exponentBits(y); bits > 0; bits--) {
    const half = b.div(rest, 2);
    power = b.mul(power, b.select(b.equal(rest, b.add(half, half)), 1, base));
    base = b.mul(base, base);
    rest = half;
  }
  const isFraction = b.and(b.less(y, 0), b.notEqual(b.abs(x), 1));
  return b.select(isFraction, 0, power);
}

/** Where truncating and flooring the quotient differ. */
function roundsApart(b: Builder, remainder: Value, y: Value): Value {
  return b.and(b.notEqual(remainder, 0), b.op("xor", [b.less(remainder, 0), b.less(y, 0)]));
}

export const arithmeticOps: Family<Arithmetic> = {
  add: arithmetic(
    (x, y) => x + y,
    (x, y) => x + y,
    { symbolic: ([x, y]) => D.add(x, y), simplify: neutral(0, true) },
  ),
  sub: arithmetic(
    (x, y) => x - y,
    (x, y) => x - y,
    { symbolic: ([x, y]) => D.sub(x, y), simplify: neutral(0, false) },
  ),
  mul: {
    ...product,
    evaluate([x, y], attrs, result) {
      const scales = result.dtype === "float32" && sameShape(x.shape, result.shape);
      return scales ? scaledFloats(x, y) : product.evaluate([x, y], attrs, result);
    },
  },
  /** Integers truncate towards zero. */
  div: arithmetic(
    (x, y) => x / y,
    (x, y) => x / divisor(y),
    {
      symbolic: ([x, y]) => D.exactDiv(x, y) ?? (nonNegative(x, y) ? D.floorDiv(x, y) : D.UNKNOWN),
      simplify: neutral(1, false),
    },
  ),
  /** Of integers. Runtimes differ in how they round a quotient of floats, so `b.floorDiv` spells that out. */
  floor_div: arithmetic(undefined, (x, y) => (x - integerMod(x, y)) / y, {
    symbolic: ([x, y]) => D.floorDiv(x, y),
    decompose(b, [x, y]) {
      const quotient = b.div(x, y);
      if (isUnsigned(x.dtype)) return quotient;
      return b.sub(quotient, b.cast(roundsApart(b, b.sub(x, b.mul(quotient, y)), y), x.dtype));
    },
  }),
  /** Takes the divisor's sign, as in Python. */
  mod: arithmetic((x, y) => (x % y !== 0 && x % y < 0 !== y < 0 ? (x % y) + y : x % y), integerMod, {
    symbolic: ([x, y]) => symbolicMod(x, y),
    decompose(b, [x, y]) {
      const remainder = b.op("rem", [x, y]);
      return isUnsigned(x.dtype) ? remainder : b.select(roundsApart(b, remainder, y), b.add(remainder, y), remainder);
    },
  }),
  /** Takes the dividend's sign, as in C. */
  rem: arithmetic(
    (x, y) => x % y,
    (x, y) => x % divisor(y),
    {
      symbolic: ([x, y]) => (nonNegative(x, y) ? symbolicMod(x, y) : D.UNKNOWN),
      decompose(b, [x, y]) {
        if (!isFloat(x.dtype)) return b.sub(x, b.mul(b.div(x, y), y));
        const size = b.op("mod", [b.abs(x), b.abs(y)]);
        return b.select(b.less(x, 0), b.neg(size), size);
      },
    },
  ),
  pow: arithmetic((x, y) => (x === 1 ? 1 : x ** y), integerPow, {
    simplify(b, [x, y], _, result) {
      const exponent = sameShape(x.shape, result.shape) ? splatOf(y) : undefined;
      if (exponent === 3) return b.mul(b.mul(x, x), x);
      if (exponent === 2) return b.mul(x, x);
      return exponent === 1 ? x : undefined;
    },
    decompose: (b, [x, y]) => (isFloat(x.dtype) ? undefined : powByBits(b, x, y)),
  }),
  max: arithmetic(Math.max, (x, y) => (x > y ? x : y), {
    picks: true,
    symbolic: ([x, y]) => D.max(x, y),
    decompose: (b, [x, y]) => b.select(b.less(x, y), y, x),
  }),
  min: arithmetic(Math.min, (x, y) => (x < y ? x : y), {
    picks: true,
    symbolic: ([x, y]) => D.min(x, y),
    decompose: (b, [x, y]) => b.select(b.less(y, x), y, x),
  }),
  atan2: arithmetic(Math.atan2, undefined, {
    operands: ["y", "x"],
    decompose(b, [y, x]) {
      // The reciprocal tells -0 from +0.
      const negative = (v: Value) => b.or(b.less(v, 0), b.less(b.div(1, v), 0));
      // Where both are zero or both infinite, the slope is 0 or 1.
      const diagonal = b.equal(b.abs(y), b.abs(x));
      const slope = b.select(diagonal, b.op("sign", [b.abs(y)]), b.div(b.abs(y), b.abs(x)));
      const angle = b.op("atan", [slope]);
      const upper = b.select(negative(x), b.sub(Math.PI, angle), angle);
      return b.select(negative(y), b.neg(upper), upper);
    },
  }),
};
