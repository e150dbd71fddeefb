/** The integer scalars of a loop that change by a fixed step. */
import type { DType } from "../../graph/dtype.js";
import { splatOf, type Value } from "../../graph/graph.js";
import { add, op, sub } from "../match/ops.js";
import { either, matches, number, value } from "../match/pattern.js";
import { carriedOf, type Loop } from "./body.js";

/** An integer scalar as `base + offset`. */
export interface Offset {
  readonly base: Value;
  readonly offset: number;
  /** The narrowest dtype on the way. The sum holds as long as it fits that. */
  readonly narrowest: DType;
}

const isIndex = ({ dtype, rank }: Value) => (dtype === "int32" || dtype === "int64") && rank === 0;

const earlier = value("earlier").where(({ earlier }) => isIndex(earlier));

const shiftOrCast = either(
  add(earlier, number("shift")),
  sub(earlier, number("taken")).with(({ taken }) => ({ shift: -taken })),
  op("cast", [earlier]).with(() => ({ shift: 0 })),
);

/** Shifts that add up to no more than this cannot take a position in a tensor past the end of int32. */
const MAX_TRAVEL = 2 ** 24;

export function offsetFrom(given: Value): Offset {
  let found: Offset = { base: given, offset: 0, narrowest: given.dtype };
  for (let travel = 0; isIndex(found.base); ) {
    const [last] = matches(shiftOrCast, found.base);
    travel += Math.abs(last?.shift ?? 0);
    if (!last || travel > MAX_TRAVEL) break;
    const narrowest = last.earlier.dtype === "int32" ? "int32" : found.narrowest;
    found = { base: last.earlier, offset: found.offset + last.shift, narrowest };
  }
  return found;
}

export interface Counter {
  readonly initial: Value;
  readonly step: number;
  /** The narrowest dtype that the counter passes through in an iteration. */
  readonly narrowest: DType;
}

/** No loop that is meant to end has more iterations, so a counter that needs more to wrap is taken never to do so. */
export const OUT_OF_REACH = 2 ** 22;

/** A loop's counters, by their parameters. After n iterations each is `initial + n·step`, wrapped to its dtype. */
export function countersOf(loop: Loop): Map<Value, Counter> {
  const counters = new Map<Value, Counter>();
  for (const { initial, parameter, next } of carriedOf(loop)) {
    const { base, offset: step, narrowest } = offsetFrom(next);
    if (base !== parameter || step === 0) continue;
    const farthest = Math.abs(splatOf(initial) ?? Infinity) + Math.abs(step) * OUT_OF_REACH;
    const wrapsAsItsDType = narrowest === parameter.dtype || farthest < 2 ** 31;
    if (wrapsAsItsDType) counters.set(parameter, { initial, step, narrowest });
  }
  return counters;
}

/** Whether a value of the body is 0 in the first iteration, 1 in the second, and so on. */
export function isIteration(given: Value, loop: Loop): boolean {
  const { base, offset } = offsetFrom(given);
  if (loop.op === "scan" && base === loop.attrs.body.inputs[0]) return offset === 0 && !loop.attrs.reverse;
  const counter = countersOf(loop).get(base);
  return counter?.step === 1 && splatOf(counter.initial) === 0 - offset;
}
