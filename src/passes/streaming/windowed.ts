/** Ops whose steps each come from a few neighbouring ones. `restateAlongTime` has taken their padding out. */
import { refuse } from "../../graph/errors.js";
import { type Call, contents } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import { type Resize, sourcePositions } from "../../ops/resampling.js";
import { countOf, finer, fixedValue, type Handler, like, paddedSurplus, plain, type Site } from "./flow.js";
import { windowAlong, withPads } from "./restate.js";
import { padded, slide } from "./slide.js";
import { isStream } from "./through.js";

const lengthOfResult = ({ node, timeline }: Site, axis: number) => timeline.lengthOf(node.outputs[0].shape[axis]);

export const slidingWindow: Handler<"conv" | "max_pool" | "average_pool"> = (site) => {
  const { b, node } = site;
  const [x, ...weights] = site.operands;
  const window = isStream(x) && windowAlong(node, x.axis);
  if (!window) return undefined;
  if (window.extent > 1) site.memory.ensureOutsideRegion();
  const frames = slide(site, plain(x), { ...window, start: 0, surplus: lengthOfResult(site, x.axis).surplus });
  const inputs = [frames.chunk, ...weights.map(fixedValue)];
  return like(frames, b.emit({ op: node.op, attrs: node.attrs, inputs } as Call)[0]);
};

/** Each input step gives `stride` steps of the result, to which the steps just before it add. */
export const transposedWindow: Handler<"conv_transpose"> = (site) => {
  const { b, node } = site;
  const [x, ...weights] = site.operands;
  const window = isStream(x) && windowAlong(node, x.axis);
  if (!window) return undefined;
  const { place, stride, extent } = window;
  const overlap = extent + node.attrs.outputPadding[place] - stride;
  const before = Math.floor((extent - 1) / stride);
  const after = Math.ceil(overlap / stride);
  const zeros = padded(site, plain(x), { before, after, mode: "constant", fill: b.zeros([], x.chunk.dtype) });
  const frames = slide(site, zeros, { extent: before + 1, stride: 1, start: 0, surplus: paddedSurplus(x) + after });
  const attrs = { ...node.attrs, pads: withPads(node.attrs.pads, place, before * stride, overlap) };
  const y = like(finer(frames, stride), b.op(node.op, [frames.chunk, ...weights.map(fixedValue)], attrs));
  return slide(site, y, { extent: 1, stride: 1, start: 0, surplus: lengthOfResult(site, x.axis).surplus });
};

export const pad: Handler<"pad"> = (site) => {
  const { node } = site;
  const [x, , fill] = site.operands;
  if (!isStream(x)) return undefined;
  const amounts = contents(node.inputs[1]).filter((_, i) => i % x.chunk.rank === x.axis);
  const { mode } = node.attrs;
  if (amounts.every((amount) => amount === 0)) return undefined;
  if (!isStatic(amounts)) return refuse("the amount of its padding depends on the sequence's length, or on the data");
  if (mode === "wrap") return refuse("it pads the sequence with steps from its other end");
  const [before, after] = amounts;
  return padded(site, plain(x), { before, after, mode, fill: fixedValue(fill) });
};

const NEAREST: Record<Resize["rounding"], (position: number) => number> = {
  floor: Math.floor,
  ceil: Math.ceil,
  round_prefer_floor: (position) => Math.ceil(position - 0.5),
  round_prefer_ceil: (position) => Math.floor(position + 0.5),
};

/** The steps that an interpolation at this position reads: the first and the last. */
function tapsAt(position: number, { mode, rounding }: Resize): number[] {
  if (mode === "nearest") return [NEAREST[rounding](position)];
  const reach = mode === "cubic" ? 1 : 0;
  return [Math.floor(position) - reach, Math.ceil(position) + reach];
}

/** Enlarging by a whole factor. At its ends, the sequence repeats its first and last step. */
export const resize: Handler<"resize"> = (site) => {
  const { b, node } = site;
  const { attrs } = node;
  const [x] = site.operands;
  if (!isStream(x) || !attrs.axes.includes(x.axis)) return undefined;
  const { steps, surplus } = lengthOfResult(site, plain(x).axis);
  const factor = steps / x.steps;
  const scale = attrs.scales?.[attrs.axes.indexOf(x.axis)] ?? factor;
  if (attrs.coordinates === "align_corners") refuse("with its corners aligned, each step depends on the whole length");
  if (!Number.isInteger(factor) || scale !== factor || surplus !== paddedSurplus(x) * factor || attrs.excludeOutside) {
    refuse("along time, only enlarging by a whole factor is the same for each chunk");
  }
  const positions = contents(sourcePositions(b, attrs.coordinates, b.scalar(1), b.scalar(factor)));
  const taps = positions.flatMap((position) => tapsAt(Number(position), attrs));
  const before = Math.max(-Math.min(...taps), 0);
  const after = Math.max(...taps, 0);
  const edged = padded(site, x, { before, after, mode: "edge", fill: b.zeros([], x.chunk.dtype) });
  const frames = slide(site, edged, { extent: before + 1 + after, stride: 1, start: 0, surplus: paddedSurplus(x) });
  const length = (before + countOf(frames) + after) * factor;
  const sizes = attrs.axes.map((axis) => (axis === x.axis ? length : site.size(node.outputs[0].shape[axis])));
  const enlarged = b.op("resize", [frames.chunk, b.dims(sizes)], attrs);
  return like(finer(frames, factor), b.slice(enlarged, x.axis, before * factor, length - after * factor));
};
