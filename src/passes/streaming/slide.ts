/**
 * Gives a call the frames that its windows need: those kept from earlier calls, the chunk, and any padding. Convolutions,
 * slices, framing and plain delays are all such windows.
 *
 *   past │ chunk        a window of 3, on a chunk of 4
 *   a b  │ c d e f  →   abc bcd cde def; e and f are kept
 */
import * as D from "../../graph/dim.js";
import { splatOf, type Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { firstCallAt } from "./clock.js";
import { countOf, like, type Padding, paddedSurplus, pendingOf, type Site, type Stream } from "./flow.js";
import { padAlong } from "./joins.js";
import { roundedLike } from "./levels.js";

export type Place = Pick<Site, "b" | "memory" | "toEnd">;

/** Step `j` of the result comes from `extent` steps of the padded stream, from `start + stride·j` on. */
export interface Windows {
  readonly extent: number;
  readonly stride: number;
  readonly start: number;
  /** Of the result. */
  readonly surplus: number;
  readonly leastDelay?: number;
}

/** The step that is mirrored to step `-distance`. */
const mirrored = ({ mode }: Padding, distance: number): number =>
  ({ constant: -Infinity, edge: 0, symmetric: distance - 1, reflect: distance })[mode];

/** The least delay at which each window has arrived, and is sure to be in the whole result. */
function delayOf(x: Stream, first: number, { extent, stride, surplus, leastDelay = 0 }: Windows): number {
  const lastRead = Math.max(first + extent - 1, x.padding && first < 0 ? mirrored(x.padding, -first) : -Infinity);
  return Math.max(Math.ceil((lastRead + 1 + x.delay - stride) / stride), -surplus, leastDelay, 0);
}

/** `count` earlier frames, and the chunk behind them. With `isQuiet`, all before the sequence is zeros. */
function recall({ b, memory }: Place, x: Stream, count: number, isQuiet: boolean): Value {
  const { axis, steps, delay } = x;
  const needsZeros = isQuiet && delay > 0;
  const earlier = memory.recalled.get(x.chunk);
  if (earlier?.axis === axis && earlier.delay === delay && earlier.count >= count && (earlier.isQuiet || !needsZeros)) {
    return b.slice(earlier.frames, axis, earlier.count - count);
  }
  const chunk = needsZeros ? memory.clock.filled(x, x.chunk, 0, b.zeros([], x.chunk.dtype)) : x.chunk;
  if (count === 0) return chunk;
  const past = memory.openFrames(chunk, axis, count);
  const frames = roundedLike(b, b.concat([roundedLike(b, past.value, chunk), chunk], axis), chunk);
  past.leave(b.slice(frames, axis, steps, steps + count));
  memory.recalled.set(x.chunk, { frames, axis, delay, count, isQuiet: needsZeros });
  return frames;
}

/** Puts the sequence's first steps, mirrored or repeated, in the place of those before it. */
function mirrorStart({ b, memory }: Place, x: Stream, frames: Value, kept: number, { mode }: Padding): Value {
  const count = kept + countOf(x);
  const positions = b.vector(indices(count), "int32");
  const calls = b.min(memory.clock.calls(), firstCallAt(x, -kept));
  const distance = b.sub(b.sub(kept + x.delay, positions), b.mul(calls, x.steps));
  const shift = mode === "edge" ? distance : b.sub(b.mul(distance, 2), mode === "symmetric" ? 1 : 0);
  return b.gather(frames, b.min(b.add(positions, b.max(shift, 0)), count - 1), x.axis);
}

/** `length` frames, from position `from` of the chunk on. */
function framesAt(place: Place, x: Stream, from: number, length: number, readsStart: boolean): Value {
  const { b, memory } = place;
  const { axis, padding } = x;
  const missing = from + length - countOf(x);
  const isMirrored = padding && padding.mode !== "constant";
  const isZeros = !padding || (!isMirrored && splatOf(padding.fill) === 0);
  const mirrorsAtEnd = isMirrored && missing > 0 ? mirrored(padding, missing) + 1 - countOf(x) : 0;
  const kept = Math.max(-from, mirrorsAtEnd, 0);
  if (kept > 0 || readsStart) memory.ensureOutsideRegion();

  let frames = recall(place, x, kept, readsStart && isZeros);
  if (padding && readsStart && !isZeros) {
    frames = isMirrored
      ? roundedLike(b, mirrorStart(place, x, frames, kept, padding), frames)
      : memory.clock.filled(x, frames, -kept, padding.fill);
  }
  if (missing > 0) frames = padAlong(b, frames, axis, [0, missing], padding?.fill, padding?.mode);
  return b.slice(frames, axis, kept + from, kept + from + length);
}

/** Works on a stream with an axis for time alone. */
function apart(b: Builder, x: Stream, change: (separate: Stream) => Value): Value {
  const { chunk, axis, outer, inner } = x;
  if (outer === 1 && inner === 1) return change(x);
  const separate = b.reshape(chunk, chunk.shape.toSpliced(axis, 1, outer, countOf(x), inner));
  const result = change({ ...x, chunk: separate, axis: axis + 1 });
  return b.reshape(result, chunk.shape.with(axis, D.product(result.shape.slice(axis, axis + 3))));
}

/** A stream with the result's timing, whose chunk has just the frames that this call's windows cover. */
export function slide(place: Place, x: Stream, windows: Windows): Stream {
  const { extent, stride, start, surplus } = windows;
  const first = start - (x.padding?.before ?? 0);
  const delay = delayOf(x, first, windows);
  const timed = { ...x, steps: x.steps / stride, surplus, delay };
  const result = { ...timed, ahead: place.toEnd ? pendingOf(timed) : 0 };
  const from = first - delay * stride + x.delay;
  const length = (countOf(result) - 1) * stride + extent;
  return like(
    result,
    apart(place.b, x, (separate) => framesAt(place, separate, from, length, first < 0)),
  );
}

/** The stream with its padding in the chunks, and at least this late. */
export function settled(place: Place, x: Stream, leastDelay = 0): Stream {
  const result = slide(place, x, { extent: 1, stride: 1, start: 0, surplus: paddedSurplus(x), leastDelay });
  return x.padding ? result : { ...result, line: x.line };
}

/** The delay that a stream has once it is settled. */
export const settledDelay = (x: Stream): number =>
  delayOf(x, -(x.padding?.before ?? 0), { extent: 1, stride: 1, start: 0, surplus: paddedSurplus(x) });

export function padded(place: Place, x: Stream, padding: Padding): Stream {
  const earlier = x.padding;
  if (!earlier) return { ...x, padding, line: undefined };
  const joins = earlier.mode === "constant" && padding.mode === "constant" && earlier.fill === padding.fill;
  if (!joins) return padded(place, settled(place, x), padding);
  return {
    ...x,
    padding: { ...padding, before: earlier.before + padding.before, after: earlier.after + padding.after },
  };
}

/** The last `count` steps of the sequence so far. */
export function lastSteps(site: Site, stream: Stream, count: number): Value {
  site.needEnd();
  const place = { ...site, toEnd: true };
  const x = settled(place, stream);
  return framesAt(place, x, countOf(x) - count, count, false);
}
