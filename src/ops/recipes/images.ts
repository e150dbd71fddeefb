/** Convolutions and resizes by the conventions of TensorFlow and TFLite. */
import { refuse } from "../../graph/errors.js";
import { contents, type Value } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import { countOf } from "../../graph/tensor.js";
import type { Builder, Operand, Size } from "../builder/builder.js";
import { kernelOf } from "../convolution.js";
import {
  channelAxis,
  ensureWindow,
  extentOf,
  imageShape,
  padSpatial,
  padsOf,
  spatialAxes,
  spatialOf,
  taps,
  type Window,
} from "../windows.js";
import { resizeNearest } from "./nearest.js";
import { beforeAndAfter, eachSize, ensureRank } from "./operands.js";

/** The transpose of the convolution that `window` describes, on an image whose spatial sizes are `sizes`. */
export function transposedConv(
  b: Builder,
  inputs: readonly Value[],
  sizes: readonly Value[],
  window: Window & { groups: number },
): Value {
  const [x, w] = inputs;
  const { layout, strides, dilations, pads } = window;
  ensureRank(x, sizes.length + 2);
  const extents = kernelOf(w, layout).map((size, i) => extentOf(size, dilations[i]));
  const reach = (count: Value, i: number) => b.add(b.mul(b.sub(count, 1), strides[i]), extents[i]);
  const before = sizes.map((size, i) => {
    if (pads !== "same") return b.scalar(pads[i]);
    return b.floorDiv(b.max(b.sub(reach(b.floorDiv(b.add(size, strides[i] - 1), strides[i]), i), size), 0), 2);
  });
  const after = spatialOf(x.shape, layout).map((count, i) => b.sub(b.sub(reach(b.dim(count), i), before[i]), sizes[i]));
  const cuts = contents(b.dims([...before, ...after]));
  if (isStatic(cuts)) {
    const outputPadding = cuts.slice(sizes.length).map((cut) => Math.max(-cut, 0));
    return b.op("conv_transpose", inputs, { ...window, pads: cuts.map((cut) => Math.max(cut, 0)), outputPadding });
  }
  const outputPadding = strides.map((stride) => stride - 1);
  const full = b.op("conv_transpose", inputs, { ...window, pads: cuts.map(() => 0), outputPadding });
  const cut = spatialAxes(layout, x.rank).reduce(
    (y, axis, i) => b.slice(y, axis, before[i], b.add(before[i], sizes[i])),
    full,
  );
  return b.reshape(cut, imageShape<Size>(x.shape[0], cut.shape[channelAxis(layout, x.rank)], sizes, layout));
}

export interface ResizeConvention {
  readonly alignCorners: boolean;
  readonly halfPixelCenters: boolean;
}

/** Of NHWC images. */
export function resize(
  b: Builder,
  x: Value,
  size: Value,
  mode: "nearest" | "linear",
  convention: ResizeConvention,
): Value {
  const { alignCorners, halfPixelCenters } = convention;
  ensureRank(x, 4);
  if (alignCorners && halfPixelCenters) refuse("corners cannot be aligned where pixels are centred");
  const sizes = b.dims(eachSize(b, size, 2));
  const uncentred = alignCorners ? "align_corners" : "asymmetric";
  if (mode === "nearest")
    return resizeNearest(b, x, [1, 2], sizes, halfPixelCenters ? "tf_half_pixel_for_nn" : uncentred);
  return b.op("resize", [x, sizes], {
    axes: [1, 2],
    mode,
    coordinates: halfPixelCenters ? "half_pixel" : uncentred,
    rounding: alignCorners ? "round_prefer_ceil" : "floor",
  });
}

/** `blocks` has a size for each axis after the first; `amounts` has two, by which it is padded before or cropped after. */
export function moveBlocks(
  b: Builder,
  op: "space_to_batch" | "batch_to_space",
  x: Value,
  blocks: readonly number[],
  amounts: Value,
): Value {
  return b.op(op, [x, b.dims(beforeAndAfter(b, amounts, blocks.length).flat())], { blocks });
}

/** Each place takes a few nodes. */
const MAX_TAPS = 1 << 16;

/** For each position in the kernel, what every window has there. */
export function paddedTaps(b: Builder, x: Value, kernel: readonly number[], window: Window, fill: Operand): Value[] {
  ensureWindow(x, kernel, window);
  if (countOf(kernel) > MAX_TAPS) refuse(`a window of more than ${MAX_TAPS} places is not supported`);
  const pads = padsOf(x, kernel, window);
  return taps(b, padSpatial(b, x, pads, window.layout, fill), kernel, { ...window, pads: pads.map(() => 0) });
}
