/**
 * A scan carries once what it carried twice: values that start the same and that the body gives the same.
 *
 *   scan(h = 0, last = 0) { y = f(h); return y, y }  →  scan(h = 0) { return f(h) }
 *
 * The copy is left unread, for the removal of dead code.
 */
import type { Call, Value } from "../../graph/graph.js";
import { loopValues } from "../../ops/builder/regions.js";
import { scanOperands } from "../../ops/control.js";
import { type Rule, rulePass } from "../rewrite.js";
import { carriedOf } from "./counters.js";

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
  const { body, reverse } = loop.attrs;
  const { count, initial, sliced, whole } = scanOperands(loop.inputs, loop.attrs);
  const merged = (values: readonly Value[]) => originals(loop).map((original) => values[original]);
  const { carried, stacked } = b.scan({ count, carried: initial, sliced, reverse }, (step) =>
    loopValues(b.inline(body, [step.index, ...merged(step.carried), ...step.slices, ...whole], rule), initial.length),
  );
  return [...merged(carried), ...stacked];
};

export const mergeCarried = rulePass("merge carried", hasCopies, () => rule);
