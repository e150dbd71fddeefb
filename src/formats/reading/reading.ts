import { EvaluationError, InvalidModelError, Refusal, TypeMismatch } from "../../graph/errors.js";
import { type Model, Value } from "../../graph/graph.js";
import { Builder } from "../../ops/builder/builder.js";
import { Blocked, errorFor, type Failure, isBlocked, type Place } from "./blocked.js";

/** No two runtimes make the same numbers from a seed, so only the distribution carries over. */
export const RANDOM_NOTE =
  "The model draws random numbers. They keep their distribution, but are not the source's, even with a seed.";

const REPORTED_EVERY = 2000;

/** One pass of a reader over a model: the graph that it builds, and all that the user has to be told. */
export class Reading {
  readonly b = new Builder();
  /** Sentences for the summary. */
  readonly notes = new Set<string>();
  readonly #failures: Failure[] = [];
  readonly #reached = new Set<Value>();
  /** The errors that name their node already. */
  readonly #placed = new WeakSet<Error>();

  #translated = 0;

  /** `noun` is the format's word for a node. */
  constructor(
    private readonly noun: "node" | "layer" | "operator",
    private readonly onProgress?: (step: string) => void,
  ) {}

  /**
   * Translates one node. What it builds takes the node's name, a refusal is recorded and gives `Blocked`, and an error
   * about a malformed model is thrown on with the node's name. Any other error is a bug of ours, and passes untouched.
   */
  node<T>(place: Place, translate: () => T): T | Blocked {
    if (++this.#translated % REPORTED_EVERY === 0) this.onProgress?.(`Reading ${this.noun} ${this.#translated}`);
    const { origin } = this.b;
    this.b.origin = place.name;
    try {
      return translate();
    } catch (error) {
      if (isBlocked(error)) return error;
      if (error instanceof Refusal) return this.block(place, error);
      throw error instanceof InvalidModelError || error instanceof EvaluationError ? this.#at(place, error) : error;
    } finally {
      this.b.origin = origin;
    }
  }

  /** Records what is wrong with a node, and gives what stands for its results. */
  block(place: Place, error: Failure["error"], causes: readonly Blocked[] = []): Blocked {
    const failure = { place, error };
    this.#failures.push(failure);
    return new Blocked(causes, failure);
  }

  /** Records how far the reading got: to the operands of a node that is blocked, or to an output. */
  reached(slots: Iterable<unknown>): void {
    for (const slot of slots) if (slot instanceof Value && !slot.list) this.#reached.add(slot);
  }

  /** One error for the failures, by default for all so far. */
  error(failures: readonly Failure[] = this.#failures): Error {
    return errorFor(failures, () => this.#part());
  }

  #part(): Model {
    const graph = this.b.finish([...this.#reached].filter((value) => !this.b.isOuter(value)));
    const inputs = graph.inputs.map((_, i) => `input_${i}`);
    const outputs = graph.outputs.map((_, i) => `output_${i}`);
    return { graph, inputs, outputs, states: [], notes: [] };
  }

  #at({ op, name }: Place, error: Error): Error {
    if (this.#placed.has(error)) return error;
    // Readers tell operands that can never work, which may stand where nothing runs them, from damage to the file.
    const Kind = error instanceof TypeMismatch || error instanceof EvaluationError ? TypeMismatch : InvalidModelError;
    const placed = new Kind(`The ${op} ${this.noun} "${name}" cannot be read: ${error.message}`, { cause: error });
    this.#placed.add(placed);
    return placed;
  }
}
