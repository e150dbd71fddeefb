/**
 * A scan carries once what it carried twice: values that start the same and that the body gives the same.
 *
 *   scan(h = 0, last = 0) { y = f(h); return y, y }  →  scan(h = 0) { return f(h) }
 *
 * The copy is left unread, for the removal of dead code.
 */
import type { Call, Value } from "../../graph/graph.js";
import { regionEnds } from "../../ops/control.js";
import { type Rule, rulePass } from "../rewrite.js";
import { carriedOf } from "./body.js";

/** For each carried value, the position of the first that equals it. */
function originals(loop: Call<"scan">): number[] {
  const seen = new Map<Value, Map<Value, number>>();
  return carriedOf(loop).map(({ initial, next }, position) => {
    const starts = seen.get(next) ?? new Map<Value, number>();
    const original = starts.get(initial) ?? position;
    seen.set(next, starts.set(initial, original));
    return original;
  });
}

const hasCopies = (call: Call): call is Call<"scan"> =>
  call.op === "scan" && originals(call).some((original, position) => original !== position);

const rule: Rule = (b, loop) => {
  if (!hasCopies(loop)) return undefined;
  const positions = originals(loop);
  /** The values from `first` on are the carried ones. */
  const merged = (values: readonly Value[], first: number) =>
    values.toSpliced(first, positions.length, ...positions.map((original) => values[first + original]));
  const { firstParameter } = regionEnds(loop);
  const results = b.rebuild(loop, (body, parameters) => b.inline(body, merged(parameters, firstParameter), rule));
  return merged(results, 0);
};

export const mergeCarried = rulePass("merge carried", hasCopies, () => rule);
