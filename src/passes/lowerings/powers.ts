/** Powers of floats, for targets that have none, or none of negative numbers. */
import { splatOf, type Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Lowering } from "../capabilities.js";

/** Up to here, multiplying is more exact than exp and log. */
const MOST_MULTIPLIED = 64;

function wholePower(b: Builder, x: Value, exponent: number): Value {
  if (exponent < 0) return wholePower(b, b.div(1, x), -exponent);
  if (exponent <= 1) return exponent === 0 ? b.full(x.shape, 1) : x;
  const root = wholePower(b, x, Math.floor(exponent / 2));
  return exponent % 2 === 0 ? b.mul(root, root) : b.mul(b.mul(root, root), x);
}

/** A GPU may give a finite number for the logarithm of 0. */
function byLogarithm(b: Builder, x: Value, y: Value): Value {
  const ofZero = b.select(b.less(y, 0), b.scalar(Infinity, x.dtype), 0);
  return b.select(b.equal(x, 0), ofZero, b.exp(b.mul(b.log(x), y)));
}

function anyPower(b: Builder, x: Value, y: Value): Value {
  const isWhole = b.equal(b.floor(y), y);
  const isOdd = b.and(isWhole, b.less(b.mul(b.floor(b.mul(y, 0.5)), 2), y));
  // The logarithm of a negative number is NaN, as is its power unless that is whole.
  const size = byLogarithm(b, b.select(isWhole, b.abs(x), x), y);
  const signed = b.select(b.and(isOdd, b.less(x, 0)), b.neg(size), size);
  return b.select(b.or(b.equal(y, 0), b.equal(x, 1)), 1, signed);
}

export const powByExp: Lowering = (b, { op, inputs: [x, y] }, { outputs: [{ shape }] }) => {
  if (op !== "pow" || x.dtype !== "float32") return undefined;
  const exponent = splatOf(y);
  if (exponent === undefined || !Number.isFinite(exponent)) return anyPower(b, x, y);
  const base = b.broadcast(x, shape);
  if (Number.isInteger(exponent)) {
    return Math.abs(exponent) <= MOST_MULTIPLIED ? wholePower(b, base, exponent) : anyPower(b, x, y);
  }
  if (Math.abs(exponent) === 0.5) return b.op(exponent > 0 ? "sqrt" : "rsqrt", [base]);
  return byLogarithm(b, base, b.scalar(exponent, x.dtype));
};

/** A negative number has no fractional power, but -∞ has that of ∞. */
export const powOfInfinityByExp: Lowering = (b, call, node, capabilities) => {
  const [x, y] = call.inputs;
  if (call.op !== "pow" || x.dtype !== "float32" || Number.isInteger(splatOf(y))) return undefined;
  const losesSign = b.and(b.equal(x, -Infinity), b.notEqual(b.floor(y), y));
  return powByExp(b, { ...call, inputs: [b.select(losesSign, Infinity, x), y] }, node, capabilities);
};
