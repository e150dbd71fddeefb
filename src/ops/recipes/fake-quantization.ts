/** The rounding that quantisation-aware training puts into float models. Ranges broadcast against `x`. */
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";

export const roundHalfUp = (b: Builder, x: Value): Value => b.floor(b.add(x, 0.5));

/** Rounds to 2^bits levels over the range, which is first shifted so that zero is a level. `narrow` drops the lowest. */
export function fakeQuantize(b: Builder, x: Value, [min, max]: readonly Value[], bits: number, narrow: boolean): Value {
  const first = Number(narrow);
  const last = 2 ** bits - 1;
  // An empty range, as before training, gives zeros.
  const empty = b.equal(min, max);
  const width = b.select(empty, 1, b.sub(max, min));
  const step = b.div(width, last - first);
  const perUnit = b.div(last - first, width);
  const zero = roundHalfUp(b, b.clip(b.sub(first, b.div(min, step)), first, last));
  const low = b.mul(b.sub(first, zero), step);
  const high = b.mul(b.sub(last, zero), step);
  const level = b.mul(b.sub(b.max(b.min(x, high), low), low), perUnit);
  return b.mul(roundHalfUp(b, b.sub(level, b.sub(zero, first))), b.select(empty, 0, step));
}

export interface Levels {
  readonly bits: number;
  readonly signed: boolean;
  readonly narrow: boolean;
  readonly halfUp: boolean;
}

/** Rounds to multiples of the smallest step at which the integers cover the range. */
export function roundToSteps(
  b: Builder,
  x: Value,
  [min, max]: readonly Value[],
  { bits, signed, narrow, halfUp }: Levels,
): Value {
  const [first, last] = signed ? [Number(narrow) - 2 ** (bits - 1), 2 ** (bits - 1) - 1] : [0, 2 ** bits - 1];
  const reach = (level: number, bound: Value) => b.select(b.greater(b.mul(bound, level), 0), b.div(level, bound), 3e38);
  const fromMin = b.less(reach(first, min), reach(last, max));
  const perUnit = b.min(reach(first, min), reach(last, max));
  const step = b.select(fromMin, b.div(min, first), b.div(max, last));
  const level = b.clip(b.mul(x, perUnit), first, last);
  return b.mul(halfUp ? roundHalfUp(b, level) : b.op("round", [level]), step);
}
