/**
 * Steps of a fixed number that are joined to a sequence become its padding.
 *
 *   concat(zeros, x)      →  pad(x)
 *   concat(x[:1], x)      →  pad(x, edge)
 *   concat(head, x)       →  select(position < length of head, head at that position, pad(x))
 */
import * as D from "../../graph/dim.js";
import { type Call, contents, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { indices, repeated, sameShape } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { PadMode } from "../../ops/slicing.js";
import { grows } from "./timeline.js";

export function padAlong(
  b: Builder,
  x: Value,
  axis: number,
  [before, after]: readonly D.Dim[],
  fill?: Value,
  mode?: PadMode,
): Value {
  const none = repeated<D.Dim>(0, x.rank);
  return b.pad(x, none.with(axis, before), none.with(axis, after), fill, mode);
}

/** The sequence whose first steps a value is. */
function sequenceBehind(head: Value, axis: number): Value | undefined {
  const slice = producedBy(head, "slice");
  const isHead =
    slice && `${slice.attrs.axes}` === `${axis}` && slice.attrs.steps[0] === 1 && contents(slice.inputs[1])[0] === 0;
  return isHead && grows(slice.inputs[0].shape[axis]) ? slice.inputs[0] : undefined;
}

function repeatsFirstStep(part: Value, x: Value, axis: number): boolean {
  const step = producedBy(part, "tile", "broadcast")?.inputs[0] ?? part;
  return sameShape(step.shape, part.shape.with(axis, 1)) && sequenceBehind(step, axis) === x;
}

/** A sequence of this length that begins with `head`. */
function continued(b: Builder, head: Value, axis: number, length: D.Dim): Value {
  const sequence = sequenceBehind(head, axis);
  if (!sequence) return b.gather(head, b.min(b.range(length), b.dim(D.sub(head.shape[axis], 1))), axis);
  const missing = D.max(D.sub(length, sequence.shape[axis]), 0);
  return b.slice(padAlong(b, sequence, axis, [0, missing]), axis, 0, length);
}

function fillOf(b: Builder, part: Value): Value | undefined {
  const fill = splatOf(part);
  return fill === undefined ? undefined : b.scalar(fill, part.dtype);
}

function withHead(b: Builder, x: Value, head: Value, axis: number): Value {
  const count = head.shape[axis];
  const fill = fillOf(b, head);
  const padded = padAlong(b, x, axis, [count, 0], fill);
  if (fill) return padded;
  const length = padded.shape[axis];
  const isLeading = b.unsqueeze(b.less(b.range(length), b.dim(count)), indices(x.rank).toSpliced(axis, 1));
  return b.select(isLeading, continued(b, head, axis, length), padded);
}

export function joinAsPadding(b: Builder, { inputs, attrs: { axis } }: Call<"concat">): Value | undefined {
  const place = inputs.findIndex(({ shape }) => grows(shape[axis]));
  const heads = inputs.slice(0, place);
  const tails = inputs.slice(place + 1);
  if (place < 0 || !tails.every((tail) => fillOf(b, tail) && !grows(tail.shape[axis]))) return undefined;
  const x = inputs[place];
  const begun = heads.every((head) => repeatsFirstStep(head, x, axis))
    ? padAlong(b, x, axis, [D.sum(heads.map(({ shape }) => shape[axis])), 0], undefined, "edge")
    : heads.reduceRight((y, head) => withHead(b, y, head, axis), x);
  return tails.reduce((y, tail) => padAlong(b, y, axis, [0, tail.shape[axis]], fillOf(b, tail)), begun);
}
