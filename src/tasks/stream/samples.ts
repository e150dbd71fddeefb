/** A streaming model is calibrated on the source's sequences, as the calls that they make. */
import type { Tensors } from "../../engines/engine.js";
import { UsageError } from "../../graph/errors.js";
import { indices } from "../../graph/shape.js";
import type { CalibrationData } from "../quantize/options.js";
import { ensureEnough, readAnySamples, type Samples } from "../quantize/samples.js";
import { callsIn, chunksAt, feedOfCall, joined, type StreamPair } from "./chunks.js";

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** Only the first calls of a large set are used, and sets are often sorted by class. So they are taken from all over. */
const scattered = (count: number) => indices(count).sort((a, b) => ((a * GOLDEN_RATIO) % 1) - ((b * GOLDEN_RATIO) % 1));

function asOneSequence({ report }: StreamPair, pieces: readonly Tensors[]): Tensors {
  const streams = report.inputs.map(({ name, axis }) => {
    const parts = pieces.flatMap((piece) => piece.get(name) ?? []);
    const others = new Set(parts.map(({ shape }) => `${shape.with(axis, 0)}`));
    if (others.size > 1)
      throw new UsageError(`--calibrate: the chunks of ${name} differ in shape, so they are not one stream`);
    return [name, joined(parts, axis)] as const;
  });
  return new Map([...pieces[0], ...streams]);
}

/** Samples that are no longer than a chunk are one stream, in their order. Longer ones each begin afresh. */
export async function readSequences(pair: StreamPair, data: CalibrationData): Promise<Samples> {
  const { whole, live, report } = pair;
  const samples = await readAnySamples(whole, data);
  const feeds = indices(samples.count).map(samples.at);
  const isPiece = (feed: Tensors) =>
    report.inputs.every(({ name, axis, steps }) => (feed.get(name)?.shape[axis] ?? 0) <= steps);
  const isOneStream = feeds.length > 0 && feeds.every(isPiece);
  const sequences = isOneStream ? [asOneSequence(pair, feeds)] : scattered(feeds.length).map((i) => feeds[i]);
  const calls = sequences.flatMap((feed) => indices(callsIn(report, feed)).map((call) => ({ feed, call })));
  ensureEnough(calls.length, "chunks");
  return {
    count: calls.length,
    unstated: live.states,
    at: (index) => feedOfCall(pair, calls[index].feed, calls[index].call),
    beginsAnew: (index) => calls[index].call === 0,
    sourceFeeds(chosen) {
      const lengths = new Map(chosen.map((index) => [calls[index].feed, calls[index].call + 1]));
      return [...lengths].map(([feed, count]) => chunksAt(report, feed, 0, count));
    },
  };
}
