/** What the ops that slide a window over images, signals and volumes share. */
import * as D from "../graph/dim.js";
import { ensure } from "../graph/errors.js";
import type { Call, Value } from "../graph/graph.js";
import { indices, isStatic, movingAxis, type Shape } from "../graph/shape.js";
import { countOf } from "../graph/tensor.js";
import type { Builder, Operand } from "./builder/builder.js";
import { positionOf } from "./strided.js";

/** [N, C, …spatial] or [N, …spatial, C]. */
export type Layout = "channels_first" | "channels_last";

/** The calls whose image is in one layout or the other. */
type LaidOut = Extract<Call, { attrs: { layout: Layout } }>;

export const hasLayout = (call: Call): call is LaidOut => "layout" in call.attrs;

export interface Window {
  readonly layout: Layout;
  readonly strides: readonly number[];
  readonly dilations: readonly number[];
  /**
   * Each spatial axis's padding before, then each one's after. `same` is TensorFlow's rule, which gives
   * ceil(size / stride) outputs and pads more after than before. The builder keeps it only where the amounts depend on a dynamic size.
   */
  readonly pads: readonly number[] | "same";
}

export const channelAxis = (layout: Layout, rank: number): number => (layout === "channels_first" ? 1 : rank - 1);

export const spatialAxes = (layout: Layout, rank: number): number[] =>
  indices(rank - 2).map((i) => i + (layout === "channels_first" ? 2 : 1));

export const spatialOf = <T>(shape: readonly T[], layout: Layout): T[] =>
  layout === "channels_first" ? shape.slice(2) : shape.slice(1, -1);

export const imageShape = <T>(batch: T, channels: T, spatial: readonly T[], layout: Layout): T[] =>
  layout === "channels_first" ? [batch, channels, ...spatial] : [batch, ...spatial, channels];

/** The transpose that takes a tensor from one layout to another. */
export const layoutPerm = (from: Layout, to: Layout, rank: number): number[] =>
  movingAxis(rank, channelAxis(from, rank), channelAxis(to, rank));

/** A vector with one element for each channel, shaped to broadcast against an image. */
export function perChannel(b: Builder, vector: Value, layout: Layout, rank: number): Value {
  return layout === "channels_last" ? vector : b.unsqueeze(vector, indices(rank - 1).slice(1));
}

export const extentOf = (kernel: number, dilation: number): number => (kernel - 1) * dilation + 1;

export function ensureWindow(x: Value, kernel: readonly number[], { strides, dilations, pads }: Window): void {
  const count = x.rank - 2;
  const positive = [kernel, strides, dilations].every((list) => list.length === count && list.every((n) => n > 0));
  const padded = pads === "same" || (pads.length === 2 * count && pads.every((n) => n >= 0));
  ensure(count > 0 && positive && padded, () => `the kernel, strides, dilations or pads do not suit rank ${x.rank}`);
}

/** The padding of each spatial axis: all the amounts before, then all those after. */
export function padsOf(x: Value, kernel: readonly number[], { layout, strides, dilations, pads }: Window): Shape {
  if (pads !== "same") return pads;
  const totals = spatialOf(x.shape, layout).map((size, i) => {
    const reach = D.add(D.mul(D.sub(D.ceilDiv(size, strides[i]), 1), strides[i]), extentOf(kernel[i], dilations[i]));
    return kernel[i] === 1 ? 0 : D.max(D.sub(reach, size), 0);
  });
  return [...totals.map((total) => D.floorDiv(total, 2)), ...totals.map((total) => D.ceilDiv(total, 2))];
}

/** The amounts that `same` stands for, where they are fixed. */
export function fixedSamePads(x: Value, kernel: readonly number[], window: Window): readonly number[] | undefined {
  const pads = window.pads === "same" ? padsOf(x, kernel, window) : undefined;
  return pads && isStatic(pads) ? pads : undefined;
}

/** The number of windows along each spatial axis. With `ceil`, one that hangs over the end counts, unless it starts in the padding. */
export function windowCounts(x: Value, kernel: readonly number[], window: Window, ceil = false): Shape {
  const { layout, strides, dilations, pads } = window;
  return spatialOf(x.shape, layout).map((size, i) => {
    if (pads === "same") return D.ceilDiv(size, strides[i]);
    const room = D.add(size, pads[i] + pads[i + kernel.length] - extentOf(kernel[i], dilations[i]));
    const count = ceil
      ? D.min(D.add(D.ceilDiv(room, strides[i]), 1), D.ceilDiv(D.add(size, pads[i]), strides[i]))
      : D.add(D.floorDiv(room, strides[i]), 1);
    ensure(typeof count !== "number" || count >= 0, () => `a window of ${kernel[i]} does not fit into ${size}`);
    return count;
  });
}

export function padSpatial(b: Builder, x: Value, pads: Shape, layout: Layout, fill?: Operand): Value {
  const side = (amounts: Shape) => imageShape<D.Dim>(0, 0, amounts, layout);
  return b.pad(x, side(pads.slice(0, x.rank - 2)), side(pads.slice(x.rank - 2)), fill);
}

export const isUnpadded = ({ pads }: Window): boolean => pads !== "same" && pads.every((amount) => amount === 0);

/** For each position in the kernel, in row-major order: what all the windows of an unpadded image have there. */
export function taps(b: Builder, x: Value, kernel: readonly number[], window: Window): Value[] {
  const { layout, strides, dilations } = window;
  const counts = windowCounts(x, kernel, window);
  const shape = imageShape(x.shape[0], x.shape[channelAxis(layout, x.rank)], counts, layout);
  return indices(countOf(kernel)).map((tap) => {
    const starts = positionOf(tap, kernel).map((position, i) => position * dilations[i]);
    const ends = counts.map((count, i) => D.add(D.mul(D.sub(count, 1), strides[i]), starts[i] + 1));
    return b.reshape(
      b.op("slice", [x, b.dims(starts), b.dims(ends)], { axes: spatialAxes(layout, x.rank), steps: strides }),
      shape,
    );
  });
}
