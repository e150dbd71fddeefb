/** Comparisons, booleans and bits, broadcast as in NumPy. `greater` is `less` with its operands swapped. */

import * as D from "../graph/dim.js";
import { BYTES, type DType, extremes, isInteger, isUnsigned } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import { type NoAttributes, producedBy, splatOf, type Value } from "../graph/graph.js";
import { broadcastShapes, indices, sameShape } from "../graph/shape.js";
import type { Element } from "../graph/tensor.js";
import { inferBinary, neutral } from "./arithmetic.js";
import { ELEMENTWISE } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { type Definition, type Family, isNumeric, sharedDType } from "./definition.js";
import { mapElements } from "./strided.js";

type Logic =
  | ("equal" | "not_equal" | "less" | "less_equal" | "and" | "or" | "xor" | "select")
  | ("bit_and" | "bit_or" | "bit_xor" | "shift_left" | "shift_right");

declare module "../graph/graph.js" {
  interface OpAttributes extends Record<Logic, NoAttributes> {}
}

type Plain = Definition<NoAttributes>;

function predicate(
  accepts: (dtype: DType) => boolean,
  f: (x: Element, y: Element) => boolean,
  rest: Partial<Plain>,
): Plain {
  return {
    operands: ["x", "y"],
    axes: ELEMENTWISE,
    infer: inferBinary(accepts, "bool"),
    evaluate: (inputs, _, result) => mapElements(inputs, result, f),
    ...rest,
  };
}

function bitwise(f: (x: bigint, y: bigint) => bigint, decompose: (b: Builder, x: Value, y: Value) => Value): Plain {
  return {
    operands: ["x", "y"],
    axes: ELEMENTWISE,
    infer: inferBinary(isInteger),
    evaluate: (inputs, _, result) => mapElements(inputs, result, (x, y) => f(BigInt(x), BigInt(y))),
    decompose: (b, [x, y]) => decompose(b, x, y),
  };
}

const anything = () => true;
const isBool = (dtype: DType) => dtype === "bool";

function symbolicLess(x: D.Dim, y: D.Dim): D.Dim {
  if (D.atMost(D.add(x, 1), y)) return 1;
  return D.atMost(y, x) ? 0 : D.UNKNOWN;
}

function symbolicEqual(x: D.Dim, y: D.Dim): D.Dim {
  if (D.same(x, y)) return 1;
  return symbolicLess(x, y) === 1 || symbolicLess(y, x) === 1 ? 0 : D.UNKNOWN;
}

const bitCount = (dtype: DType) => 8 * BYTES[dtype];
const powersOfTwo = (b: Builder, count: number, dtype: DType) =>
  b.vector(
    indices(count).map((bit) => 1n << BigInt(bit)),
    dtype,
  );

/** Spreads the bits below the sign over a new last axis, multiplies them, and sums them up again. */
function andByArithmetic(b: Builder, x: Value, y: Value): Value {
  const signed = !isUnsigned(x.dtype);
  const powers = powersOfTwo(b, bitCount(x.dtype) - (signed ? 1 : 0), x.dtype);
  const signOf = (v: Value) => (signed ? b.select(b.less(v, 0), b.scalar(extremes(x.dtype)[0], x.dtype), 0) : 0);
  const bitsOf = (v: Value) =>
    b.op("rem", [b.div(b.unsqueeze(b.sub(v, signOf(v)), [-1]), powers), b.scalar(2, x.dtype)]);
  const low = b.sum(b.mul(b.mul(bitsOf(x), bitsOf(y)), powers), [-1]);
  return signed ? b.add(low, signOf(b.max(x, y))) : low;
}

/** 2^count, and 0 once every bit is shifted out. */
function shiftFactor(b: Builder, count: Value): Value {
  const bits = bitCount(count.dtype);
  return b.gather(powersOfTwo(b, bits + 1, count.dtype), b.min(b.cast(count, "int32"), bits));
}

function shiftRightByDivision(b: Builder, x: Value, count: Value): Value {
  const factor = shiftFactor(b, count);
  const gone = b.lessEqual(factor, 0);
  const rest = isUnsigned(x.dtype) ? 0 : b.neg(b.cast(b.less(x, 0), x.dtype));
  return b.select(gone, rest, b.op("floor_div", [x, b.select(gone, 1, factor)]));
}

const shiftCount = (count: bigint) => BigInt(Math.min(Math.max(Number(count), 0), 64));

export const logicOps: Family<Logic> = {
  equal: predicate(anything, (x, y) => x === y, { picks: true, symbolic: ([x, y]) => symbolicEqual(x, y) }),
  not_equal: predicate(anything, (x, y) => x !== y, {
    picks: true,
    symbolic: ([x, y]) => D.sub(1, symbolicEqual(x, y)),
    decompose: (b, [x, y]) => b.not(b.equal(x, y)),
  }),
  less: predicate(isNumeric, (x, y) => x < y, { picks: true, symbolic: ([x, y]) => symbolicLess(x, y) }),
  less_equal: predicate(isNumeric, (x, y) => x <= y, {
    picks: true,
    symbolic: ([x, y]) => D.sub(1, symbolicLess(y, x)),
    decompose: (b, [x, y]) => (isInteger(x.dtype) ? b.not(b.less(y, x)) : b.or(b.less(x, y), b.equal(x, y))),
  }),
  and: predicate(isBool, (x, y) => x === 1 && y === 1, {
    symbolic: ([x, y]) => D.mul(x, y),
    simplify: (b, inputs, attrs, result) =>
      inputs[0] === inputs[1] ? inputs[0] : neutral(1, true)(b, inputs, attrs, result),
  }),
  or: predicate(isBool, (x, y) => x === 1 || y === 1, {
    symbolic: ([x, y]) => (x === 1 || y === 1 ? 1 : D.max(x, y)),
    simplify: neutral(0, true),
  }),
  xor: predicate(isBool, (x, y) => x !== y, {
    simplify: neutral(0, true),
    decompose: (b, [x, y]) => b.and(b.or(x, y), b.not(b.and(x, y))),
  }),
  select: {
    operands: ["condition", "x", "y"],
    axes: ELEMENTWISE,
    picks: true,
    data: ["x", "y"],
    infer([condition, x, y]) {
      ensure(condition.dtype === "bool", () => `a condition is ${condition.dtype}`);
      return { dtype: sharedDType(x, y), shape: broadcastShapes(condition.shape, x.shape, y.shape) };
    },
    evaluate: (inputs, _, result) => mapElements(inputs, result, (condition, x, y) => (condition ? x : y)),
    symbolic([condition, x, y]) {
      if (condition === 1 || D.same(x, y)) return x;
      return condition === 0 ? y : D.UNKNOWN;
    },
    simplify(b, [condition, x, y], _, result) {
      const known = x === y ? 1 : splatOf(condition);
      const chosen = known ? x : y;
      if (known !== undefined && sameShape(chosen.shape, result.shape)) return chosen;
      const opposite = producedBy(condition, "not")?.inputs[0];
      return opposite && b.select(opposite, y, x);
    },
    decompose: (b, [c, x, y]) => (x.dtype === "bool" ? b.or(b.and(c, x), b.and(b.not(c), y)) : undefined),
  },
  bit_and: bitwise((x, y) => x & y, andByArithmetic),
  bit_or: bitwise(
    (x, y) => x | y,
    (b, x, y) => b.add(b.sub(x, b.op("bit_and", [x, y])), y),
  ),
  bit_xor: bitwise(
    (x, y) => x ^ y,
    (b, x, y) => b.sub(b.op("bit_or", [x, y]), b.op("bit_and", [x, y])),
  ),
  shift_left: bitwise(
    (x, count) => x << shiftCount(count),
    (b, x, count) => b.mul(x, shiftFactor(b, count)),
  ),
  /** Signed integers keep their sign. */
  shift_right: bitwise((x, count) => x >> shiftCount(count), shiftRightByDivision),
};
