import type { ModelFile } from "../formats/model-file.js";
import type { Tensor } from "../graph/tensor.js";

export type Tensors = ReadonlyMap<string, Tensor>;

/** One run of one node, in milliseconds. */
export interface Span {
  name: string;
  op: string;
  start: number;
  milliseconds: number;
}

/** A loaded model. Its methods throw an `EvaluationError` when the model fails. */
export interface Session {
  /** What runs the model, with its version. */
  readonly engine: string;
  /** The names that `run` takes. A runtime that keeps a model's state itself has no inputs for it. */
  readonly inputs: readonly string[];
  /** An engine that can interrupt a call does so when `signal` aborts, and throws the signal's reason. */
  run(feed: Tensors, signal?: AbortSignal): Promise<Tensors>;
  /** The milliseconds that each of `calls` runs takes. */
  time(feed: Tensors, calls: number): Promise<number[]>;
  /** The nodes of one run, where the engine can time them. */
  trace?(feed: Tensors): Promise<Span[]>;
  /** For a runtime with a delegate, after a run: the op of each node that the delegate has not taken. */
  undelegated?(): Promise<string[]>;
  close(): Promise<void>;
}

/**
 * Why a model is loaded. A `source` says what is right, so it runs with the runtime's optimiser off. A `converted` model
 * runs as an app would run it, and is wrong if its runtime turns it down. So is one `for a device`, but the faults of the
 * runtime that stands in are not its own. A model that runs `alone` only has to run.
 */
export type Role = "source" | "converted" | "for a device" | "alone";

/** Loads a model. An engine that cannot gives undefined, or a sentence if the user would want to know why. */
export type Engine = (file: ModelFile, role: Role) => Promise<Session | string | undefined>;

export async function timeCalls(call: () => unknown, calls: number): Promise<number[]> {
  const times = [];
  while (times.length < calls) {
    const start = performance.now();
    await call();
    times.push(performance.now() - start);
  }
  return times;
}
