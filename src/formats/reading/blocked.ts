import { type Blocker, type InvalidModelError, Refusal, UnsupportedError } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";

/** A node of the source: an ONNX or TensorFlow node, a Keras layer or a TFLite operator. */
export interface Place {
  readonly op: string;
  readonly name: string;
  /** Tells nodes apart where their names may not. */
  readonly identity?: object;
}

export interface Failure {
  readonly place: Place;
  readonly error: Refusal | InvalidModelError;
}

/**
 * Stands for what a node would have computed, had it and all before it been translated. A reader keeps it in place of
 * the node's results and goes on, so that one error can list everything. A translator that needs such a result throws it.
 */
export class Blocked extends Error {
  constructor(
    readonly causes: readonly Blocked[],
    /** What is wrong with the node itself, if anything is. */
    readonly failure?: Failure,
  ) {
    super("A result is needed of a node that could not be translated");
  }
}

export const isBlocked = (item: unknown): item is Blocked => item instanceof Blocked;

/** The failures that `blocked` depend on, the earliest first. */
export function failuresBehind(blocked: readonly Blocked[]): Failure[] {
  const reached = new Set(blocked);
  for (const { causes } of reached) for (const cause of causes) reached.add(cause);
  return [...reached].reverse().flatMap(({ failure }) => failure ?? []);
}

/** A model that could not be read whole. The part before the blockers can still be held against a target. */
export class PartlyRead extends UnsupportedError {
  readonly #part: () => Model;

  constructor(blockers: readonly Blocker[], part: () => Model) {
    super(blockers);
    this.#part = part;
  }

  part(): Model {
    return this.#part();
  }
}

/** One error for all the failures. A body may be read several times, and each of its nodes still counts once. */
export function errorFor(failures: readonly Failure[], part: () => Model): InvalidModelError | PartlyRead {
  const reasons = new Map<object | string, Set<string>>();
  const blockers: Blocker[] = [];
  for (const { place, error } of failures) {
    if (!(error instanceof Refusal)) return error;
    const node = place.identity ?? `${place.op}\n${place.name}`;
    const listed = reasons.get(node) ?? new Set();
    if (!listed.has(error.reason)) blockers.push(error.at(place.op, place.name));
    reasons.set(node, listed.add(error.reason));
  }
  return new PartlyRead(blockers, part);
}
