/** What the loop passes know about a body: which values count, and which stay the same. */
import { isInteger } from "../../graph/dtype.js";
import { type Call, type Graph, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { regionEnds } from "../../ops/control.js";
import { definitionOf } from "../../ops/index.js";

export type Loop = Call<"while" | "scan">;

/** A carried value as the loop's operand, its body's parameter, and what the body makes of it. */
export interface Carried {
  readonly initial: Value;
  readonly parameter: Value;
  readonly next: Value;
}

export function carriedOf(loop: Loop): Carried[] {
  const { body } = loop.attrs;
  const { carried, firstParameter, firstResult } = regionEnds(loop);
  return indices(carried).map((i) => ({
    initial: loop.inputs[1 + i],
    parameter: body.inputs[firstParameter + i],
    next: body.outputs[firstResult + i],
  }));
}

/** An integer scalar as `base + offset`. Casts between int32 and int64 are taken to keep a counter's value. */
export function offsetFrom(value: Value): { base: Value; offset: number } {
  let [base, offset] = [value, 0];
  for (;;) {
    const node = producedBy(base, "add", "sub", "cast");
    if (!node?.inputs.every(({ dtype, rank }) => (dtype === "int32" || dtype === "int64") && rank === 0)) break;
    if (base.dtype !== "int32" && base.dtype !== "int64") break;
    const [x, y] = node.inputs;
    const [left, right] = [splatOf(x), y && splatOf(y)];
    if (node.op === "cast") base = x;
    else if (right !== undefined) [base, offset] = [x, offset + (node.op === "add" ? right : -right)];
    else if (left !== undefined && node.op === "add") [base, offset] = [y, offset + left];
    else break;
  }
  return { base, offset };
}

/** The carried integer scalars that change by a fixed step, by their parameters. */
export function countersOf(loop: Loop): Map<Value, { initial: Value; step: number }> {
  const counters = carriedOf(loop).flatMap(({ initial, parameter, next }) => {
    const { base, offset } = offsetFrom(next);
    const counts = base === parameter && offset !== 0 && isInteger(parameter.dtype);
    return counts ? [[parameter, { initial, step: offset }] as const] : [];
  });
  return new Map(counters);
}

/** Whether a value of the body is 0 in the first iteration, 1 in the second, and so on. */
export function isIteration(value: Value, loop: Loop): boolean {
  const { base, offset } = offsetFrom(value);
  if (loop.op === "scan" && base === loop.attrs.body.inputs[0]) return offset === 0 && !loop.attrs.reverse;
  const counter = countersOf(loop).get(base);
  return counter?.step === 1 && splatOf(counter.initial) === 0 - offset;
}

/** The values of a body that depend on any of `roots`, or on chance. */
export function dependents(body: Graph, roots: readonly Value[]): Set<Value> {
  const found = new Set(roots);
  for (const node of body.nodes) {
    if (definitionOf(node).random || node.inputs.some((value) => found.has(value)))
      for (const value of node.outputs) found.add(value);
  }
  return found;
}

/** Builds, outside the loop, values of its body that depend only on its whole operands. */
export function computeOutside(b: Builder, loop: Loop, values: readonly Value[]): readonly Value[] {
  const { body } = loop.attrs;
  const count = loop.inputs.length - 1 - loop.attrs.carried - (loop.op === "scan" ? loop.attrs.sliced : 0);
  const whole = (list: readonly Value[]) => list.slice(list.length - count);
  return b.inline(body.part(whole(body.inputs), values), whole(loop.inputs));
}
