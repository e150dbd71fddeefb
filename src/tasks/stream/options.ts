import type { ReadOptions } from "../../formats/format.js";
import { didYouMean } from "../../formats/suggest.js";
import * as D from "../../graph/dim.js";
import { UsageError } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";

export interface StreamOptions {
  /** The dynamic dimension that is time, and how many steps of it each call takes. Inputs that name it differently need one each. */
  stream?: Readonly<Record<string, number>>;
}

const MOST_STEPS = 2 ** 20;

/** What can be checked before the model is read. */
export function checkStreamOptions({ stream, dims = {} }: StreamOptions & ReadOptions): void {
  if (stream === undefined) return;
  if (typeof stream !== "object" || Object.keys(stream).length === 0) {
    throw new UsageError("--stream takes a dimension and a number of steps, as in time=4");
  }
  for (const [name, steps] of Object.entries(stream)) {
    if (!Number.isInteger(steps) || steps < 1 || steps > MOST_STEPS) {
      throw new UsageError(`--stream ${name}=${steps}: a call takes from 1 to ${MOST_STEPS} steps`);
    }
    if (Object.hasOwn(dims, name)) throw new UsageError(`${name} is named by both --stream and --dim`);
  }
}

export function chunksOf({ graph }: Model, stream: Readonly<Record<string, number>>): Map<string, number> {
  const known = [...new Set(graph.inputs.flatMap(({ shape }) => shape.flatMap((size) => D.nameOf(size) ?? [])))];
  const unknown = Object.keys(stream).find((name) => !known.includes(name));
  if (unknown === undefined) return new Map(Object.entries(stream));
  const choices =
    known.length > 0
      ? `Its dynamic dimensions are: ${known.join(", ")}`
      : "It has none: export it with a dynamic length";
  throw new UsageError(
    `--stream ${unknown}: the model has no such dynamic dimension${didYouMean(unknown, known)}. ${choices}`,
  );
}
