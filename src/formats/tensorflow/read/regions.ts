import { Blocked, isBlocked } from "../../reading/blocked.js";
import { Memory, type Slot } from "./slots.js";
import type { Scope } from "./step.js";

/**
 * Which variables a region assigns, and which of its results are tensors, shows only once it has been read. Whoever
 * learns that it differs from what was assumed notes the fact and throws this.
 */
export class Restart extends Error {}

export function untilSettled<T>(attempt: () => T): T {
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      if (!(error instanceof Restart)) throw error;
    }
  }
}

/** Reads a branch or a body. */
export type Region = (scope: Scope) => Slot[];

export const inRegion = (scope: Scope): Scope => ({ ...scope, memory: new Memory(scope.memory), nested: true });

/** Where a condition is blocked, so is all that the regions give or assign. They are read only for their blockers. */
export function blockedRegions(scope: Scope, condition: Blocked, regions: readonly Region[]): Blocked[] {
  const blocking = (slots: (Slot | undefined)[]) => new Blocked([condition, ...slots.filter(isBlocked)]);
  const scopes = regions.map(() => inRegion(scope));
  const results = regions.map((region, index) => region(scopes[index]));
  for (const handle of new Set(scopes.flatMap(({ memory }) => [...memory.written.keys()]))) {
    scope.memory.write(handle, blocking(scopes.map(({ memory }) => memory.read(handle))));
  }
  return results[0].map((_, position) => blocking(results.map((slots) => slots[position])));
}
