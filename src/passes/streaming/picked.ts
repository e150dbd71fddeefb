/** Ops that take some of a sequence's steps: all from a start on, frames, or the last ones. */
import * as D from "../../graph/dim.js";
import { refuse } from "../../graph/errors.js";
import { contents } from "../../graph/graph.js";
import { indices, isStatic, type Shape } from "../../graph/shape.js";
import { countOf, type Flow, type Handler, like, plain, type Site, type Stream } from "./flow.js";
import { lastSteps, slide } from "./slide.js";
import { isStream } from "./through.js";
import { grows } from "./timeline.js";

const NOT_FOLLOWING = "it takes steps that neither follow the stream nor are its last ones";

/** How far a position lies before the end of an axis, if that is fixed. */
function fromEnd(position: D.Dim, size: D.Dim): D.Dim {
  if (typeof position === "number") return position < 0 ? -position : D.UNKNOWN;
  return D.sub(size, position);
}

export const slice: Handler<"slice"> = (site) => {
  const { b, node } = site;
  const [x] = site.operands;
  if (!isStream(x) || !node.attrs.axes.includes(x.axis)) return undefined;
  const { axis } = plain(x);
  const [start] = contents(node.inputs[1]);
  const [stride] = node.attrs.steps;
  const size = node.outputs[0].shape[axis];
  if (!grows(size)) {
    const count = fromEnd(start, node.inputs[0].shape[axis]);
    if (typeof count !== "number" || typeof size !== "number") return refuse(NOT_FOLLOWING);
    return { kind: "latest", value: b.slice(lastSteps(site, x, count), axis, 0, size * stride, stride) };
  }
  const { steps, surplus } = site.timeline.lengthOf(size);
  if (typeof start !== "number" || start < 0 || steps * stride !== x.steps) return refuse(NOT_FOLLOWING);
  const frames = slide(site, x, { extent: 1, stride, start, surplus });
  return like(frames, b.slice(frames.chunk, axis, 0, undefined, stride));
};

/** y[j, …] = x[origin[…] + hop·j], as an STFT cuts a signal. */
function framed(site: Site<"gather">, x: Stream, positions: Stream): Flow {
  const { b } = site;
  const { line, steps, surplus, axis } = plain(positions);
  const offsets = line?.origin.constant?.numbers();
  if (!line || !offsets || line.slope * steps !== x.steps) return refuse(NOT_FOLLOWING);
  const start = offsets.reduce((least, offset) => Math.min(least, offset));
  const end = offsets.reduce((most, offset) => Math.max(most, offset)) + 1;
  if (start < 0) return refuse(NOT_FOLLOWING);
  const frames = slide(site, x, { extent: end - start, stride: line.slope, start, surplus });
  const starts = b.vector(
    indices(countOf(frames)).map((step) => step * line.slope - start),
    line.origin.dtype,
  );
  const picks = b.add(line.origin, b.unsqueeze(starts, indices(line.origin.rank).toSpliced(axis, 1)));
  return like(frames, b.gather(frames.chunk, picks, x.axis), x.axis + axis);
}

export const gather: Handler<"gather"> = (site) => {
  const { b, node } = site;
  const [x, positions] = site.operands;
  if (!isStream(x) || x.axis !== node.attrs.axis) return undefined;
  if (isStream(positions)) return framed(site, plain(x), positions);
  const [whole, given] = node.inputs;
  const distances: Shape = isStatic(given.shape)
    ? contents(given).map((at) => fromEnd(at, whole.shape[x.axis]))
    : [D.UNKNOWN];
  if (!isStatic(distances)) return refuse(NOT_FOLLOWING);
  const count = Math.max(...distances);
  const picks = b.reshape(b.vector(distances.map((distance) => count - distance)), given.shape);
  return { kind: "latest", value: b.gather(lastSteps(site, plain(x), count), picks, x.axis) };
};
