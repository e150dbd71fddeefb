/**
 * Turns a `while` whose condition only compares counters with fixed limits into a `scan`, and a scan's gathers at
 * its index into slices.
 *
 *   while(0 < n, i = 0, h) { h' = f(h, gather(x, i)); i' = i + 1; i' < n }  →  scan(max(n, 0), h, x) { h' = f(h, slice) }
 */
import * as D from "../../graph/dim.js";
import { type Call, contents, type Node, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { movingAxis } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { loopValues } from "../../ops/builder/regions.js";
import { scanOperands, whileOperands } from "../../ops/control.js";
import { type Rule, rulePass } from "../rewrite.js";
import { carriedOf, computeOutside, countersOf, dependents, offsetFrom } from "./counters.js";

function conjuncts(condition: Value): Value[] {
  const parts = new Set([condition]);
  for (const value of parts) for (const part of producedBy(value, "and")?.inputs ?? []) parts.add(part);
  return [...parts].filter((value) => !producedBy(value, "and"));
}

/** The number of iterations, if each part of the condition is a counter that moves towards a fixed limit. */
function tripCount(b: Builder, loop: Call<"while">): Value | undefined {
  const { body } = loop.attrs;
  const counters = countersOf(loop);
  const changing = dependents(body, body.inputs.slice(0, loop.attrs.carried));
  const tests = conjuncts(body.outputs[0]).map((part) => {
    const test = producedBy(part, "less", "less_equal");
    const side = test?.inputs.findIndex((value) => changing.has(value)) ?? -1;
    if (!test || side < 0 || changing.has(test.inputs[1 - side])) return undefined;
    const { base, offset } = offsetFrom(test.inputs[side]);
    const counter = counters.get(base);
    return counter && counter.step > 0 === (side === 0) ? { test, side, offset, ...counter } : undefined;
  });
  if (!tests.every((test) => test !== undefined)) return undefined;

  const bounds = tests.map(({ test, side, offset, initial, step }) => {
    const [limit] = computeOutside(b, loop, [test.inputs[1 - side]]);
    // The value that the test would have seen before the first iteration.
    const start = b.cast(b.add(initial, offset - step), limit.dtype);
    const operands = side === 0 ? [start, limit] : [limit, start];
    const distance = b.add(b.sub(b.dim(operands[1]), b.dim(operands[0])), Number(test.op === "less_equal"));
    return { entry: b.op(test.op, operands), count: b.div(b.add(distance, Math.abs(step) - 1), Math.abs(step)) };
  });
  const count = bounds.map((bound) => bound.count).reduce((x, y) => (x === y ? x : b.min(x, y)));
  const open = (parts: Value[]) => new Set(parts.filter((part) => splatOf(part) !== 1));
  const [given, implied] = [open(conjuncts(loop.inputs[0])), open(bounds.map(({ entry }) => entry))];
  const sameTest = given.size === implied.size && [...given].every((part) => implied.has(part));
  return sameTest ? b.max(count, 0) : b.select(loop.inputs[0], b.max(count, 1), 0);
}

const raiseWhile: Rule = (b, loop) => {
  const count = loop.op === "while" ? tripCount(b, loop) : undefined;
  if (!count || loop.op !== "while") return undefined;
  const counters = countersOf(loop);
  const all = carriedOf(loop);
  const others = all.filter(({ parameter }) => !counters.has(parameter));
  /** All the carried values after this many iterations. */
  const withCounters = (steps: Value, state: readonly Value[]) =>
    all.map((entry) => {
      const counter = counters.get(entry.parameter);
      return counter
        ? b.add(counter.initial, b.cast(b.mul(steps, counter.step), counter.initial.dtype))
        : state[others.indexOf(entry)];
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

/** The first `count` rows. */
export function firstRows(b: Builder, x: Value, count: Value): Value {
  const cut = producedBy(x, "slice");
  const done = cut && `${cut.attrs.axes}` === "0" && splatOf(cut.inputs[1]) === 0 && cut.inputs[2] === b.dims([count]);
  return done || D.same(x.shape[0], contents(count)[0]) ? x : b.slice(x, 0, 0, count);
}

/** The gathers in a scan's body that read row `index` of something that does not change. */
function rowReads({ attrs }: Call<"scan">): Node<"gather">[] {
  const { body } = attrs;
  const changing = dependents(body, body.inputs.slice(0, 1 + attrs.carried + attrs.sliced));
  return body.nodes.filter((node): node is Node<"gather"> => {
    if (node.op !== "gather" || changing.has(node.inputs[0])) return false;
    const { base, offset } = offsetFrom(node.inputs[1]);
    return base === body.inputs[0] && offset === 0;
  });
}

const sliceRows: Rule = (b, loop) => {
  const reads = loop.op === "scan" ? rowReads(loop) : [];
  if (loop.op !== "scan" || reads.length === 0) return undefined;
  const { body, reverse } = loop.attrs;
  const { count, initial, sliced, whole } = scanOperands(loop.inputs, loop.attrs);
  const sources = computeOutside(
    b,
    loop,
    reads.map(({ inputs }) => inputs[0]),
  );
  const rows = sources.map((x, i) => b.transpose(x, movingAxis(x.rank, reads[i].attrs.axis, 0)));
  const work = body.part([...body.inputs, ...reads.map(({ outputs }) => outputs[0])], body.outputs);
  const { carried, stacked } = b.scan({ count, carried: initial, sliced: [...sliced, ...rows], reverse }, (step) => {
    const inputs = [
      step.index,
      ...step.carried,
      ...step.slices.slice(0, sliced.length),
      ...whole,
      ...step.slices.slice(sliced.length),
    ];
    return loopValues(b.inline(work, inputs, sliceRows), initial.length);
  });
  return [...carried, ...stacked];
};

export const sliceScans = rulePass(
  "slice scans",
  (node) => node.op === "scan" && rowReads(node).length > 0,
  () => sliceRows,
);
