import { ensure, refuse } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { Blocked, isBlocked } from "../../reading/blocked.js";
import { truthOf } from "./branches.js";
import { blockedRegions, inRegion, Restart, untilSettled } from "./regions.js";
import type { Routine, SourceNode } from "./routine.js";
import type { Slot } from "./slots.js";
import { type Scope, type Step, type StepTranslators, settle } from "./step.js";
import type { Handle } from "./translator.js";

/** Whether each argument is returned as it came. TensorFlow passes weights and all else from outside that way. */
function invariants({ params, results }: Routine, order: readonly SourceNode[]): boolean[] {
  const origins = new Map<string, string>();
  for (const { name, op, inputs } of order) {
    if ((op === "Identity" || op === "IdentityN") && inputs.length === 1)
      origins.set(name, origins.get(inputs[0].node) ?? inputs[0].key);
  }
  return results.map((port, index) => port.key === params[index].key || origins.get(port.node) === params[index].key);
}

function readCondition(node: Step, args: readonly Slot[], scope: Scope): Value | Blocked {
  const inner = inRegion(scope);
  const results = node.tracer.run(node.routine("cond"), args, inner).map((slot) => settle(slot, inner));
  if (inner.memory.written.size > 0) refuse("the loop's condition assigns a variable");
  const [result] = results;
  ensure(result instanceof Value || isBlocked(result), "the condition is not a tensor");
  return isBlocked(result) ? result : truthOf(node.b, result);
}

/**
 * A `while` that carries only the tensors that change. Its positions are the node's inputs, followed by the variables
 * that the body assigns. A position that is not carried holds the same slot before, inside and after the loop.
 */
function readWhile(node: Step): Slot[] {
  const { b, tracer, scope } = node;
  const body = node.routine("body");
  const count = node.slots.length;
  ensure(body.params.length === count && body.results.length === count, "the body does not suit the loop's inputs");
  const fixed = invariants(body, tracer.schedule(body));
  const slots = node.slots.map((slot, position) => (fixed[position] ? slot : settle(slot, scope)));
  const assigned = new Set<Handle>();
  let first = readCondition(node, slots, scope);
  if (first instanceof Value && first.constant?.data[0] === 0) return slots;
  let nexts: Slot[] = [];

  /** One iteration, and the condition for the next. */
  function iterate(current: readonly Slot[]): Value {
    const entry = inRegion(scope);
    for (const [index, handle] of [...assigned].entries()) entry.memory.write(handle, current[count + index]);
    const inner = inRegion(entry);
    const results = tracer.run(body, current.slice(0, count), inner);
    const fresh = [...inner.memory.written.keys()].filter((handle) => !assigned.has(handle));
    for (const handle of fresh) {
      assigned.add(handle);
      slots.push(settle(scope.memory.read(handle) ?? handle, scope));
    }
    const held = [...assigned].map((handle) => inner.memory.read(handle) ?? handle);
    nexts = [...results, ...held].map((next, position) => (fixed[position] ? slots[position] : settle(next, inner)));
    const lost = indices(slots.length).filter((position) => isBlocked(nexts[position]) && !isBlocked(slots[position]));
    for (const position of lost) slots[position] = nexts[position];
    if (fresh.length + lost.length > 0) throw new Restart();
    const suits = (slot: Slot, next: Slot) =>
      isBlocked(slot) || (slot instanceof Value ? next instanceof Value : slot === next);
    if (!slots.every((slot, position) => suits(slot, nexts[position]))) {
      refuse("the loop carries a resource that changes, or gives a variable its first value");
    }
    const again = readCondition(node, nexts.slice(0, count), inner);
    if (!isBlocked(again)) return again;
    first = again;
    throw new Restart();
  }

  return untilSettled(() => {
    if (isBlocked(first))
      return blockedRegions(scope, first, [(inner) => tracer.run(body, slots.slice(0, count), inner)]);
    const carried = indices(slots.length).filter((position) => !fixed[position] && slots[position] instanceof Value);
    const pick = (all: readonly Slot[]) => carried.map((position) => all[position] as Value);
    const holding = (values: readonly Value[]) => {
      const all = [...slots];
      for (const [index, position] of carried.entries()) all[position] = values[index];
      return all;
    };
    const loop = b.while(first, pick(slots), (values) => ({
      condition: iterate(holding(values)),
      carried: pick(nexts),
    }));
    const results = holding(loop.carried).map((slot, position) =>
      isBlocked(slot) ? new Blocked([slot, nexts[position]].filter(isBlocked)) : slot,
    );
    for (const [index, handle] of [...assigned].entries()) scope.memory.write(handle, results[count + index]);
    return results.slice(0, count);
  });
}

export const loopTranslators: StepTranslators = { While: readWhile, StatelessWhile: readWhile };
