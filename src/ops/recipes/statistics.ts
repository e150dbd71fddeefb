/** Formulas over sums and means that several formats have. */
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import { largestFinite } from "./special.js";

/** log Σ exp(x), with the axes kept. It is shifted by the largest term, or the finite float nearest to that. */
export function logSumExp(b: Builder, x: Value, axes: readonly number[]): Value {
  const bound = largestFinite(x.dtype);
  const shift = b.clip(b.reduce("max", x, axes, true), -bound, bound);
  return b.add(b.log(b.sum(b.exp(b.sub(x, shift)), axes, true)), shift);
}

export interface BatchStatistics {
  readonly mean: Value;
  /** The scale over the standard deviation. */
  readonly factor: Value;
  readonly offset: Value;
}

/** A mean this many deviations from zero costs x·factor 9 of the 24 bits of float32. */
const FARTHEST_MEAN = 512;

/**
 * (x - mean)·factor + offset. `spread` shapes a statistic to broadcast against `x`. Where the mean is moderate, that is
 * one product and one sum, which fold into the weights before them. Otherwise the two would cancel each other's digits.
 */
export function applyStatistics(
  b: Builder,
  x: Value,
  { mean, factor, offset }: BatchStatistics,
  spread: (statistic: Value) => Value,
): Value {
  const shift = b.mul(mean, factor);
  const isModerate = shift.constant?.numbers().every((amount) => Math.abs(amount) <= FARTHEST_MEAN);
  if (isModerate) return b.add(b.mul(x, spread(factor)), spread(b.sub(offset, shift)));
  return b.add(b.mul(b.sub(x, spread(mean)), spread(factor)), spread(offset));
}
