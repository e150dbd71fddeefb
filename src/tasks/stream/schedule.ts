/** The sequences on which a streaming model is verified. Each is a whole number of chunks. */
import type { Tensors } from "../../engines/engine.js";
import { UsageError } from "../../graph/errors.js";
import type { Sampler } from "../samples/sampler.js";
import type { SizeChooser } from "../samples/sizes.js";
import type { Trial } from "../trial.js";
import { callsIn, chunksAt, type StreamPair } from "./chunks.js";

/** `calls` counts those after the delay has passed. The longest comes first, as a source that hides its state gets only one. */
const SEQUENCES = [
  { batch: 1, calls: 48, amplitude: 1 },
  { batch: 2, calls: 5, amplitude: 1 },
  { batch: 1, calls: 1, amplitude: 1 },
  { batch: 3, calls: 3, amplitude: 10 },
  { batch: 1, calls: 8, amplitude: 0.05 },
];

/** Of the dynamic sizes that are neither the batch nor time. */
const OTHER_SIZE = 7;

interface Means {
  readonly sampler: Sampler;
  readonly chooser: SizeChooser;
  /** Multiplications to spend on one sequence. A heavy model gets shorter ones, down to two calls. */
  readonly budget: number;
  /** Only ordinary values are tried. */
  readonly isGentle: boolean;
}

export async function trySequences(
  trial: Trial,
  { report }: StreamPair,
  chunks: ReadonlyMap<string, number>,
  { sampler, chooser, budget, isGentle }: Means,
): Promise<void> {
  const waiting = Math.max(0, ...report.outputs.map(({ delay, steps }) => Math.ceil(delay / steps)));
  for (const { batch, calls, amplitude } of SEQUENCES.filter((each) => !isGentle || each.amplitude === 1)) {
    for (const least of chooser.candidates({ batch, other: OTHER_SIZE })) {
      const filling = [...chunks].map(([name, steps]) => Math.floor((least.get(name) ?? 0) / steps));
      const start = Math.max(waiting, ...filling);
      const sizesAt = (count: number) =>
        new Map([...least, ...[...chunks].map(([name, steps]) => [name, steps * (start + count)] as const)]);
      let count = calls;
      while (count > 2 && chooser.work(sizesAt(count)).time > budget) count--;
      const sizes = sizesAt(count);
      const isTooHeavy = trial.accepted.length > 0 && chooser.work(sizes).time > budget;
      if (isTooHeavy || (await trial.attempt(sampler.sample(sizes, { amplitude })))) break;
    }
    if (trial.failed || (trial.stateIsHidden && trial.accepted.length > 0)) return;
  }
}

/** The user's sequence, without the steps at its end that fill no chunk. */
export function inWholeChunks({ report }: StreamPair, feed: Tensors): Tensors {
  const calls = callsIn(report, feed);
  if (calls === 0)
    throw new UsageError("With --stream, --data is a whole sequence, and this is shorter than one chunk");
  return chunksAt(report, feed, 0, calls);
}
