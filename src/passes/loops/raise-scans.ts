/**
 * Turns a `while` whose number of iterations is known before it starts into a `scan`, which carries no counters.
 *
 *   while(0 < n, i = 0, h) { h' = f(h, i); i' = i + 1; i' < n }  →  scan(max(n, 0), h) { h' = f(h, index) }
 */
import type { Value } from "../../graph/graph.js";
import { loopValues } from "../../ops/builder/regions.js";
import { whileOperands } from "../../ops/control.js";
import { type Rule, rulePass } from "../rewrite.js";
import { carriedOf } from "./body.js";
import { countersOf } from "./counters.js";
import { tripCount } from "./trip-count.js";

const raiseWhile: Rule = (b, loop) => {
  if (loop.op !== "while") return undefined;
  const count = tripCount(b, loop);
  if (!count) return undefined;
  const counters = countersOf(loop);
  const all = carriedOf(loop);
  const others = all.filter(({ parameter }) => !counters.has(parameter));
  /** All the carried values after this many iterations. */
  const withCounters = (steps: Value, state: readonly Value[]) =>
    all.map((entry) => {
      const counter = counters.get(entry.parameter);
      if (!counter) return state[others.indexOf(entry)];
      return b.add(counter.initial, b.cast(b.mul(steps, counter.step), counter.initial.dtype));
    });
  const { body } = loop.attrs;
  const work = body.part(body.inputs, [...others.map(({ next }) => next), ...body.outputs.slice(1 + all.length)]);
  const { whole } = whileOperands(loop.inputs, loop.attrs);
  const { carried, stacked } = b.scan({ count, carried: others.map(({ initial }) => initial) }, (step) =>
    loopValues(b.inline(work, [...withCounters(step.index, step.carried), ...whole], raiseWhile), others.length),
  );
  return [...withCounters(count, carried), ...stacked];
};

export const raiseScans = rulePass(
  "raise scans",
  ({ op }) => op === "while",
  () => raiseWhile,
);
