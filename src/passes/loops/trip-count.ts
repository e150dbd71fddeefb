/**
 * The number of iterations of a `while` whose condition only compares counters with fixed limits.
 *
 *   i = start; i < limit; i += step  →  ceil((limit - start) / step)
 *
 * That holds only if no counter wraps before its test ends the loop.
 */
import { type Call, producedBy, splatOf, type Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { op } from "../match/ops.js";
import { either, matches, value } from "../match/pattern.js";
import { boundToBody, changingParameters, computeOutside, dependents, isComputedAs } from "./body.js";
import { type Counter, countersOf, OUT_OF_REACH, offsetFrom } from "./counters.js";
import { type Interval, intervalOf, intervalOfDType, liesIn, negated, shifted } from "./intervals.js";

function conjuncts(condition: Value): Value[] {
  const parts = new Set([condition]);
  for (const each of parts) for (const part of producedBy(each, "and")?.inputs ?? []) parts.add(part);
  return [...parts].filter((part) => !producedBy(part, "and") && splatOf(part) !== 1);
}

/** One part of a loop's condition: `counter + offset` has not yet passed `limit`. */
interface Test extends Counter {
  readonly comparison: "less" | "less_equal";
  readonly offset: number;
  readonly limit: Value;
}

const COMPARISONS = ["less", "less_equal"] as const;

const comparedWithLimit = either(
  op(COMPARISONS, [value("counted"), value("limit")]).with(() => ({ rises: true })),
  op(COMPARISONS, [value("limit"), value("counted")]).with(() => ({ rises: false })),
).call("call");

function testOf(part: Value, counters: ReadonlyMap<Value, Counter>, changing: ReadonlySet<Value>): Test | undefined {
  for (const { counted, limit, rises, call } of matches(comparedWithLimit, part)) {
    const { base, offset, narrowest } = offsetFrom(counted);
    const counter = counters.get(base);
    if (!counter || changing.has(limit) || counter.step > 0 !== rises) continue;
    const narrower = narrowest === "int32" ? narrowest : counter.narrowest;
    return { ...counter, narrowest: narrower, comparison: call.op, offset, limit };
  }
  return undefined;
}

/** A test's numbers, all negated if its counter falls, so that it rises. */
interface Ascent {
  /** The value that the test would have seen before the first iteration. */
  readonly start: Interval;
  /** The least value that fails the test. */
  readonly end: Interval;
  readonly stride: bigint;
  /** What the counter can hold without wrapping. */
  readonly room: Interval;
}

function ascentOf({ initial, offset, step, narrowest, comparison }: Test, limit: Value): Ascent {
  const upwards = (interval: Interval) => (step > 0 ? interval : negated(interval));
  return {
    start: upwards(shifted(intervalOf(initial), BigInt(offset - step))),
    end: shifted(upwards(intervalOf(limit)), comparison === "less_equal" ? 1n : 0n),
    stride: BigInt(Math.abs(step)),
    room: upwards(intervalOfDType(narrowest)),
  };
}

interface Standing {
  /** Nothing else could end the loop after a wrap. */
  readonly isOnlyTest: boolean;
  /** The first iteration too runs only if the test holds. */
  readonly guardsEntry: boolean;
}

function staysInRoom({ start, end, stride, room }: Ascent, { isOnlyTest, guardsEntry }: Standing): boolean {
  if (!liesIn(start, room)) return false;
  const stopsInTime = end.high - 1n + stride <= room.high && (guardsEntry || start.high + stride <= room.high);
  const farAway = stride * BigInt(OUT_OF_REACH);
  const neverGetsThere = room.high - start.high > farAway;
  const wouldNeverEnd = isOnlyTest && room.high - room.low > farAway;
  return stopsInTime || neverGetsThere || wouldNeverEnd;
}

/** More iterations than any loop gets through. It stands for a count that int64 does not hold. */
const ENDLESS = 2 ** 62;

/** The test as it would be before the first iteration, and the iterations that it allows: at most 0 if that fails. */
function countOf(b: Builder, test: Test, limit: Value, ascent: Ascent): { entry: Value; count: Value } {
  const { initial, offset, step, comparison } = test;
  const start = b.cast(b.add(initial, offset - step), limit.dtype);
  const [lower, upper] = step > 0 ? [start, limit] : [limit, start];
  const entry = b.op(comparison, [lower, upper]);
  const distance = b.add(b.sub(b.dim(upper), b.dim(lower)), comparison === "less_equal" ? 1 : 0);
  const count = b.div(b.add(distance, Math.abs(step) - 1), Math.abs(step));

  const int64 = intervalOfDType("int64");
  const mayOverflow = ascent.end.high - ascent.start.low + ascent.stride - 1n > int64.high;
  const mayUnderflow = ascent.end.low - ascent.start.high < int64.low;
  if (!mayOverflow && !mayUnderflow) return { entry, count };
  const whenEntered = mayOverflow ? b.select(b.less(0, count), count, ENDLESS) : count;
  return { entry, count: b.select(entry, whenEntered, 0) };
}

export function tripCount(b: Builder, loop: Call<"while">): Value | undefined {
  const { body } = loop.attrs;
  const counters = countersOf(loop);
  const changing = dependents(body, changingParameters(loop));
  const tests = conjuncts(body.outputs[0]).map((part) => testOf(part, counters, changing));
  if (tests.length === 0 || !tests.every((test) => test !== undefined)) return undefined;

  const given = new Set(conjuncts(loop.inputs[0]));
  // A limit that could fail is computed before the loop only if the source does that too.
  const bound = boundToBody(loop);
  const compared = [...given].flatMap((part) => producedBy(part, ...COMPARISONS)?.inputs ?? []);
  const isAtHand = ({ limit }: Test) => !bound.has(limit) || compared.some((outer) => isComputedAs(limit, outer, loop));
  if (!tests.every(isAtHand)) return undefined;

  const entries = new Set<Value>();
  const counts: Value[] = [];
  for (const test of tests) {
    const [limit] = computeOutside(b, loop, [test.limit]);
    const ascent = ascentOf(test, limit);
    const { entry, count } = countOf(b, test, limit, ascent);
    if (!staysInRoom(ascent, { isOnlyTest: tests.length === 1, guardsEntry: given.has(entry) })) return undefined;
    if (splatOf(entry) !== 1) entries.add(entry);
    counts.push(count);
  }
  const count = counts.reduce((x, y) => (x === y ? x : b.min(x, y)));
  const entersAsItGoesOn = given.size === entries.size && [...given].every((part) => entries.has(part));
  return entersAsItGoesOn ? b.max(count, 0) : b.select(loop.inputs[0], b.max(count, 1), 0);
}
