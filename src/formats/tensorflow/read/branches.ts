import { ensure, refuse } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { Blocked, isBlocked } from "../../reading/blocked.js";
import { blockedRegions, inRegion, type Region, Restart, untilSettled } from "./regions.js";
import type { Slot } from "./slots.js";
import { type Scope, type Step, type StepTranslators, settle } from "./step.js";
import type { Handle } from "./translator.js";

/** As in Python: a scalar is true unless it is zero or empty, and any other tensor unless it has no elements. */
export function truthOf(b: Builder, value: Value): Value {
  if (value.rank > 0) return b.greater(b.count(value.shape), 0);
  if (value.dtype === "string") refuse("a string as a condition is not supported");
  return b.cast(value, "bool");
}

/** What is not a tensor on both sides has to be the same on both. */
function either(one: Slot, other: Slot): Slot {
  if (isBlocked(one) || isBlocked(other)) return new Blocked([one, other].filter(isBlocked));
  return one === other
    ? one
    : refuse("the branches give different resources, or only one gives a variable its first value");
}

/** An `if` whose results are the sides' tensors, followed by the new values of the variables that either assigns. */
function branch(scope: Scope, condition: Value | Blocked, onTrue: Region, onFalse: Region): Slot[] {
  if (isBlocked(condition)) return blockedRegions(scope, condition, [onTrue, onFalse]);
  if (condition.constant) return (condition.constant.data[0] ? onTrue : onFalse)(scope);

  const assigned = new Set<Handle>();
  const skipped = new Set<number>();
  const sides: Slot[][] = [];
  const read = (index: number, side: Region) => () => {
    const inner = inRegion(scope);
    const known = assigned.size + skipped.size;
    const results = side(inner);
    for (const handle of inner.memory.written.keys()) assigned.add(handle);
    const held = [...assigned].map((handle) => inner.memory.read(handle) ?? handle);
    sides[index] = [...results, ...held].map((slot) => settle(slot, inner));
    for (const [position, slot] of sides[index].entries()) if (!(slot instanceof Value)) skipped.add(position);
    if (assigned.size + skipped.size > known) throw new Restart();
    return sides[index].filter((_, position) => !skipped.has(position)) as Value[];
  };
  const values = untilSettled(() => scope.b.if(condition, read(0, onTrue), read(1, onFalse)));
  ensure(sides[0].length === sides[1].length, "the branches give different numbers of results");
  let taken = 0;
  const slots = sides[0].map((slot, position) =>
    skipped.has(position) ? either(slot, sides[1][position]) : values[taken++],
  );
  const count = slots.length - assigned.size;
  for (const [index, handle] of [...assigned].entries()) scope.memory.write(handle, slots[count + index]);
  return slots.slice(0, count);
}

function readIf(node: Step): Slot[] {
  const test = settle(node.slot(0), node.scope);
  const args = node.slots.slice(1);
  // A branch that is never taken is never read.
  node.attrs.ignore("then_branch", "else_branch");
  const side = (name: string) => (scope: Scope) => node.tracer.run(node.routine(name), args, scope);
  const condition = isBlocked(test) ? test : truthOf(node.b, node.tensor(0));
  return branch(node.scope, condition, side("then_branch"), side("else_branch"));
}

/** A search by halves. An index out of range takes the last branch. */
function readCase(node: Step): Slot[] {
  const { b } = node;
  const test = settle(node.slot(0), node.scope);
  const args = node.slots.slice(1);
  const names = node.attrs.funcs("branches");
  ensure(names.length > 0, "there are no branches");
  const among =
    (first: number, end: number) =>
    (scope: Scope): Slot[] => {
      if (end - first === 1) return node.tracer.run(node.tracer.host.library.get(names[first]), args, scope);
      const middle = (first + end) >> 1;
      const below = isBlocked(test) ? test : b.and(b.less(node.tensor(0), middle), b.greaterEqual(node.tensor(0), 0));
      return branch(scope, below, among(first, middle), among(middle, end));
    };
  return among(0, names.length)(node.scope);
}

export const branchTranslators: StepTranslators = {
  If: readIf,
  StatelessIf: readIf,
  Case: readCase,
  StatelessCase: readCase,
};
