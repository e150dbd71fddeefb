/** Finds the steps that a graph's outputs need, and an order to run them in. */
import { InvalidModelError } from "../../../graph/errors.js";
import type { Body, Slot, Step } from "./link.js";

export interface Plan {
  readonly steps: readonly Step[];
  /** What the steps and outputs take from outside the graph. Stored tensors do not count. */
  readonly captured: readonly Slot[];
}

export class Scheduler {
  readonly #plans = new Map<Body, Plan>();
  /** Every slot that something planned so far reads. */
  readonly needed = new Set<Slot>();

  /** What a step reads: its inputs, and whatever its bodies capture. */
  reads(step: Step): Slot[] {
    const direct = step.inputs.filter((slot) => slot !== undefined);
    return step.bodies.size
      ? direct.concat([...step.bodies.values()].flatMap((body) => this.plan(body).captured))
      : direct;
  }

  plan(body: Body): Plan {
    const plan = this.#plans.get(body) ?? this.#search(body);
    this.#plans.set(body, plan);
    return plan;
  }

  /** Depth first, from a stack. The file's own order is kept where it works, since exporters choose it with care. */
  #search(body: Body): Plan {
    const own = new Set(body.steps);
    const given = new Set(body.inputs);
    const captured = new Set<Slot>();
    const producerOf = (slot: Slot) =>
      !given.has(slot) && slot.producer && own.has(slot.producer) ? slot.producer : undefined;

    const wanted = new Map<Step, Step[]>();
    for (const pending = [...body.outputs]; pending.length > 0; ) {
      const slot = pending.pop() as Slot;
      this.needed.add(slot);
      const step = producerOf(slot);
      if (!step && !given.has(slot) && !slot.stored) captured.add(slot);
      if (!step || wanted.has(step)) continue;
      const reads = this.reads(step);
      wanted.set(step, reads.flatMap((read) => producerOf(read) ?? []).reverse());
      for (const read of reads) pending.push(read);
    }

    const placed = new Set<Step>();
    const open = new Set<Step>();
    for (const root of body.steps) {
      if (!wanted.has(root) || placed.has(root)) continue;
      for (const path = [root]; path.length > 0; ) {
        const step = path[path.length - 1];
        open.add(step);
        const next = wanted.get(step)?.pop();
        if (!next) placed.add(path.pop() as Step);
        else if (placed.has(next)) continue;
        else if (open.has(next)) throw new InvalidModelError(`The graph has a cycle through the node "${next.name}"`);
        else path.push(next);
      }
    }
    return { steps: [...placed], captured: [...captured] };
  }
}
