/** MediaPipe's three custom layers, as its own kernels compute them. Their options are C structs of 32-bit integers. */
import * as D from "../../../../graph/dim.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { kernelOf } from "../../../../ops/convolution.js";
import { paddedTaps, transposedConv } from "../../../../ops/recipes/images.js";
import { ensureRank } from "../../../../ops/recipes/operands.js";
import { largestFinite } from "../../../../ops/recipes/special.js";
import { spatialOf, type Window } from "../../../../ops/windows.js";
import { activate } from "../ops/elementwise.js";
import type { Operator } from "../ops/table.js";

const layout = "channels_last";
const PADDING = { same: 1, valid: 2 };
const ACTIVATIONS = ["NONE", "RELU", "RELU_N1_TO_1", "RELU6"] as const;
/** The kernel adds this to each position, so that cutting a float off gives the whole number. */
const POSITION_MARGIN = 0.1;
/** Far above any real pool. */
const WIDEST = 256;

/** The struct starts with the padding and the strides, and `more` fields follow. Widths come before heights. */
function readStruct(bytes: Uint8Array, more: number): { window: Window; rest: number[] } {
  ensure(bytes.length >= 4 * (3 + more), "its options are damaged");
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [padding, strideW, strideH, ...rest] = indices(3 + more).map((i) => view.getInt32(4 * i, true));
  ensure(
    (padding === PADDING.same || padding === PADDING.valid) && strideW > 0 && strideH > 0,
    "the padding or a stride is invalid",
  );
  const pads = padding === PADDING.same ? "same" : [0, 0, 0, 0];
  return { window: { layout, strides: [strideH, strideW], dilations: [1, 1], pads }, rest };
}

function readPool(bytes: Uint8Array) {
  const { window, rest } = readStruct(bytes, 3);
  const [width, height, activation] = rest;
  ensure(
    [width, height].every((size) => size > 0 && size <= WIDEST),
    "the size of its window is invalid",
  );
  return { window, kernel: [height, width], activation: ACTIVATIONS[activation] ?? "UNKNOWN" };
}

/**
 * With `same`, an axis becomes stride·size long, as in TensorFlow and LiteRT's delegates. MediaPipe's CPU kernel gives that
 * too, except for a size that the stride does not divide, where its result does not have the shape that the file declares.
 */
function transposeBias(node: Operator, bytes: Uint8Array): Value {
  const { b } = node;
  const { window } = readStruct(bytes, 0);
  const [x, filter, bias] = [0, 1, 2].map((index) => node.input(index));
  ensureRank(x, 4);
  ensureRank(filter, 4);
  const w = b.transpose(filter, [3, 1, 2, 0]);
  const sizes = spatialOf(x.shape, layout).map((size, i) => {
    const stride = window.strides[i];
    return b.dim(D.add(D.mul(size, stride), window.pads === "same" ? 0 : kernelOf(w, layout)[i] - stride));
  });
  return transposedConv(b, [x, w, bias], sizes, { ...window, groups: 1 });
}

/** The second result is where in its window each maximum stands, row by row. Of equal ones the first counts. */
function poolWithArgmax(node: Operator, bytes: Uint8Array): Value[] {
  const { b } = node;
  const { window, kernel, activation } = readPool(bytes);
  const x = node.input(0);
  ensureRank(x, 4);
  const [first, ...others] = paddedTaps(b, x, kernel, window, -largestFinite(x.dtype));
  let best = first;
  let position = b.full(first.shape, POSITION_MARGIN, x.dtype);
  for (const [i, tap] of others.entries()) {
    position = b.select(b.greater(tap, best), i + 1 + POSITION_MARGIN, position);
    best = b.max(best, tap);
  }
  return [activate(b, best, activation), position];
}

/** Puts each value at its position in a window of zeros. The kernel applies no activation, whatever the options say. */
function unpool(node: Operator, bytes: Uint8Array): Value {
  const { b } = node;
  const { window, kernel } = readPool(bytes);
  if (`${window.strides}` !== `${kernel}`) refuse("windows that overlap or leave gaps are not supported");
  const x = node.input(0);
  ensureRank(x, 4);
  const [batch, height, width, channels] = x.shape;
  const positions = b.floor(node.input(1));
  // Each row of the windows is [batch, height, width, columns·channels], and the rows follow each other.
  const rows = indices(kernel[0]).map((row) => {
    const columns = indices(kernel[1]).map((column) => b.select(b.equal(positions, row * kernel[1] + column), x, 0));
    return b.concat(columns, 3);
  });
  return b.reshape(b.concat(rows, 2), [batch, D.mul(height, kernel[0]), D.mul(width, kernel[1]), channels]);
}

export const mediaPipeOps = {
  Convolution2DTransposeBias: transposeBias,
  MaxPoolingWithArgmax2D: poolWithArgmax,
  MaxUnpooling2D: unpool,
};
