/** Convolutions, pools and other ops that slide a window. */

import * as D from "../../../../graph/dim.js";
import { extremes } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import { contents, type Value } from "../../../../graph/graph.js";
import { fixedSize, indices, repeated } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { moveBlocks, paddedTaps, transposedConv } from "../../../../ops/recipes/images.js";
import { eachSize, ensureLeastRank, ensureRank, fixedNumbers } from "../../../../ops/recipes/operands.js";
import { channelAxis, type Layout, spatialOf, type Window } from "../../../../ops/windows.js";
import type { Attributes } from "../attributes.js";
import { alike, type OpNode, type OpTable, type OpTranslator } from "./table.js";

export function layoutOf(attrs: Attributes): Layout {
  const format = attrs.string("data_format", "NHWC");
  if (/^(ND?HWC|CHANNELS_LAST)$/.test(format)) return "channels_last";
  return /^(NCD?HW|CHANNELS_FIRST)$/.test(format)
    ? "channels_first"
    : refuse(`the data format ${format} is not supported`);
}

/** Attributes have an entry for the batch and for the channels too, which has to be neutral. */
function spatialPart(list: readonly number[], layout: Layout, rank: number, neutral: number): number[] {
  if (list.length === 0) return repeated(neutral, rank - 2);
  ensure(list.length === rank, () => `[${list}] does not suit rank ${rank}`);
  if (list[0] !== neutral || list[channelAxis(layout, rank)] !== neutral)
    refuse("a window cannot move over the batch or the channels");
  return spatialOf(list, layout);
}

function windowOf(attrs: Attributes, x: Value, strides = attrs.ints("strides"), dilations = "dilations"): Window {
  ensureLeastRank(x, 3);
  const layout = layoutOf(attrs);
  const spatial = (list: readonly number[], neutral = 1) => spatialPart(list, layout, x.rank, neutral);
  const padding = attrs.choice("padding", "VALID", "SAME", "EXPLICIT");
  const explicit = attrs.ints("explicit_paddings", []);
  ensure(explicit.length > 0 === (padding === "EXPLICIT"), () => `explicit_paddings do not suit ${padding} padding`);
  const sides = [0, 1].flatMap((side) =>
    spatial(
      explicit.filter((_, i) => i % 2 === side),
      0,
    ),
  );
  const pads = padding === "SAME" ? "same" : sides;
  return { layout, strides: spatial(strides), dilations: spatial(attrs.ints(dilations, [])), pads };
}

/** From [...kernel, in, out]. */
function weightsOf(b: Builder, filter: Value, layout: Layout): Value {
  ensureLeastRank(filter, 3);
  const kernel = indices(filter.rank - 2);
  const inner = filter.rank - 2;
  const outer = filter.rank - 1;
  return b.transpose(filter, layout === "channels_last" ? [outer, ...kernel, inner] : [outer, inner, ...kernel]);
}

/** A depthwise filter [...kernel, channels, multiplier] is that of a convolution with a group for each channel. */
function depthwise(b: Builder, filter: Value): [Value, number] {
  ensureRank(filter, 4);
  const [height, width, channels, multiplier] = filter.shape;
  return [
    b.reshape(filter, [height, width, 1, D.mul(channels, multiplier)]),
    fixedSize(channels, "the number of channels"),
  ];
}

/** Where the image's channels are dynamic, they are taken to be the filter's. */
function groupsOf(channels: D.Dim, filter: Value): number {
  const each = filter.shape[filter.rank - 2];
  return typeof channels === "number" && typeof each === "number" ? channels / each : 1;
}

function convolve({ b, attrs }: OpNode, x: Value, filter: Value, groups?: number): Value {
  if (x.rank > filter.rank) refuse("more than one batch axis is not supported");
  ensureRank(x, filter.rank);
  const window = windowOf(attrs, x);
  const channels = x.shape[channelAxis(window.layout, x.rank)];
  return b.op("conv", [x, weightsOf(b, filter, window.layout)], {
    ...window,
    groups: groups ?? groupsOf(channels, filter),
  });
}

/** The op for any rank. Its kernel finds the groups from the shapes, as the others' do. */
function convolveAny(node: OpNode, x: Value, filter: Value): Value {
  const { attrs } = node;
  const batchAxes = attrs.int("batch_dims", 1);
  if (batchAxes !== 1) refuse(`batch_dims=${batchAxes} is not supported`);
  if (attrs.int("groups", 1) !== 1) refuse("groups is not supported, as in TensorFlow's own kernel");
  return convolve(node, x, filter);
}

/** `shape` is that of the result, or only its spatial sizes. */
function convolveBack({ b, attrs }: OpNode, shape: Value, y: Value, filter: Value, groups?: number): Value {
  const window = windowOf(attrs, y);
  const sizes = eachSize(b, shape);
  const whole = sizes.length === y.rank;
  const channels = whole ? contents(shape)[channelAxis(window.layout, y.rank)] : D.UNKNOWN;
  const inputs = [y, weightsOf(b, filter, window.layout)];
  return transposedConv(b, inputs, whole ? spatialOf(sizes, window.layout) : sizes, {
    ...window,
    groups: groups ?? groupsOf(channels, filter),
  });
}

function poolOf(attrs: Attributes, x: Value, size = attrs.ints("ksize"), strides = attrs.ints("strides")) {
  const window = windowOf(attrs, x, strides);
  return { ...window, kernel: spatialPart(size, window.layout, x.rank, 1), ceil: false };
}

function maxPool({ b, attrs }: OpNode, x: Value, size: number[], strides: number[]): Value {
  const depth = layoutOf(attrs) === "channels_last" ? (size.at(-1) ?? 1) : 1;
  const overChannels = depth > 1 && [size, strides].every((list) => `${list}` === `1,1,1,${depth}`);
  if (!overChannels) return b.op("max_pool", [x], poolOf(attrs, x, size, strides));
  ensureRank(x, 4);
  // A window of one pixel is never padded by SAME.
  attrs.choice("padding", "VALID", "SAME");
  attrs.ignore("explicit_paddings");
  return b.reduce("max", b.reshape(x, [...x.shape.slice(0, 3), D.floorDiv(x.shape[3], depth), depth]), [4]);
}

const lowest = (x: Value) => extremes(x.dtype)[0];

const maxPoolWithArgmax: OpTranslator = ({ b, attrs }, x) => {
  ensureRank(x, 4);
  const pool = poolOf(attrs, x);
  const shape = attrs.bool("include_batch_in_index", false) ? x.shape : x.shape.with(0, 1);
  const offsets = paddedTaps(b, b.reshape(b.range(b.count(shape)), shape), pool.kernel, pool, 0);
  const [output, argmax] = paddedTaps(b, x, pool.kernel, pool, lowest(x))
    .map((tap, i) => [tap, b.broadcast(offsets[i], tap.shape)])
    .reduce(([best, at], [tap, offset]) => [b.max(best, tap), b.select(b.greater(tap, best), offset, at)]);
  return { output, argmax: b.cast(argmax, attrs.dtype("Targmax", "int64")) };
};

const blocks =
  (op: "space_to_batch" | "batch_to_space"): OpTranslator =>
  ({ b }, x, sizes, amounts) =>
    moveBlocks(b, op, x, fixedNumbers(sizes, "the block's shape"), amounts);

const squareBlocks =
  (op: "space_to_batch" | "batch_to_space"): OpTranslator =>
  ({ b, attrs }, x, amounts) =>
    moveBlocks(b, op, x, repeated(attrs.int("block_size"), 2), amounts);

export const windowOps: OpTable = {
  Conv: convolveAny,
  ...alike(["Conv2D", "Conv3D"], (node, x, filter) => convolve(node, x, filter)),
  DepthwiseConv2dNative: (node, x, filter) => convolve(node, x, ...depthwise(node.b, filter)),
  ...alike(["Conv2DBackpropInput", "Conv3DBackpropInputV2"], (node, shape, filter, y) =>
    convolveBack(node, shape, y, filter),
  ),
  DepthwiseConv2dNativeBackpropInput: (node, shape, filter, y) =>
    convolveBack(node, shape, y, ...depthwise(node.b, filter)),

  ...alike(["MaxPool", "MaxPool3D"], (node, x) =>
    maxPool(node, x, node.attrs.ints("ksize"), node.attrs.ints("strides")),
  ),
  MaxPoolV2: (node, x, size, strides) =>
    maxPool(node, x, fixedNumbers(size, "the window's size"), fixedNumbers(strides, "the stride")),
  MaxPoolWithArgmax: maxPoolWithArgmax,
  ...alike(["AvgPool", "AvgPool3D"], ({ b, attrs }, x) =>
    b.op("average_pool", [x], { ...poolOf(attrs, x), includePad: false }),
  ),

  ExtractImagePatches({ b, attrs }, x) {
    const window = windowOf(attrs, x, attrs.ints("strides"), "rates");
    return b.concat(paddedTaps(b, x, spatialPart(attrs.ints("ksizes"), window.layout, x.rank, 1), window, 0), -1);
  },
  Dilation2D({ b, attrs }, x, filter) {
    ensureRank(filter, 3);
    const kernel = filter.shape.slice(0, 2).map((size) => fixedSize(size, "a kernel's size"));
    const rows = b.reshape(filter, [kernel[0] * kernel[1], filter.shape[2]]);
    return paddedTaps(b, x, kernel, windowOf(attrs, x, attrs.ints("strides"), "rates"), lowest(x))
      .map((tap, i) => b.add(tap, b.gather(rows, i)))
      .reduce((best, tap) => b.max(best, tap));
  },

  DepthToSpace: ({ b, attrs }, x) =>
    b.op("depth_to_space", [x], { layout: layoutOf(attrs), block: attrs.int("block_size") }),
  SpaceToDepth: ({ b, attrs }, x) =>
    b.op("space_to_depth", [x], { layout: layoutOf(attrs), block: attrs.int("block_size") }),
  SpaceToBatchND: blocks("space_to_batch"),
  BatchToSpaceND: blocks("batch_to_space"),
  SpaceToBatch: squareBlocks("space_to_batch"),
  BatchToSpace: squareBlocks("batch_to_space"),
};
