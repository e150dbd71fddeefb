/** What is known during conversion of how large an integer scalar is. */
import * as D from "../../graph/dim.js";
import { type DType, extremes, isInteger } from "../../graph/dtype.js";
import { producedBy, type Value } from "../../graph/graph.js";

/** Both ends are included. */
export interface Interval {
  readonly low: bigint;
  readonly high: bigint;
}

export function intervalOfDType(dtype: DType): Interval {
  const [low, high] = extremes(dtype);
  return { low: BigInt(low), high: BigInt(high) };
}

export const shifted = ({ low, high }: Interval, by: bigint): Interval => ({ low: low + by, high: high + by });
export const negated = ({ low, high }: Interval): Interval => ({ low: -high, high: -low });
export const liesIn = (inner: Interval, outer: Interval): boolean => inner.low >= outer.low && inner.high <= outer.high;

/** A number that is computed from the sizes of tensors is no marker for "without end", and so is below these. */
const LARGEST_SIZE = { int32: 2 ** 31 - 2 ** 24, int64: 2 ** 53 };

export function intervalOf(value: Value): Interval {
  const { constant, symbolic, dtype } = value;
  if (constant) return { low: BigInt(constant.data[0]), high: BigInt(constant.data[0]) };
  if (symbolic && D.isKnown(symbolic[0]) && (dtype === "int32" || dtype === "int64")) {
    const [low, high] = D.bounds(symbolic[0]);
    const largest = LARGEST_SIZE[dtype];
    return { low: BigInt(Math.max(low, -largest)), high: BigInt(Math.min(high, largest)) };
  }
  const whole = intervalOfDType(dtype);
  const source = producedBy(value, "cast")?.inputs[0];
  const beforeCast = source && isInteger(source.dtype) ? intervalOfDType(source.dtype) : whole;
  return liesIn(beforeCast, whole) ? beforeCast : whole;
}
