import * as D from "../../../../graph/dim.js";
import { extremes } from "../../../../graph/dtype.js";
import { ensure, InvalidModelError } from "../../../../graph/errors.js";
import type { OpAttributes, Value } from "../../../../graph/graph.js";
import { fixedSize, indices, repeated } from "../../../../graph/shape.js";
import { countOf } from "../../../../graph/tensor.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { kernelOf } from "../../../../ops/convolution.js";
import type { Pool } from "../../../../ops/pooling.js";
import { within32Bits } from "../../../../ops/recipes/operands.js";
import {
  ensureWindow,
  extentOf,
  padSpatial,
  padsOf,
  spatialAxes,
  taps,
  type Window,
  windowCounts,
} from "../../../../ops/windows.js";
import { missing, type OnnxNode, type Translators } from "../node.js";

const layout = "channels_first";

/** Tools write an empty list for an attribute that they do not set. */
function perAxis(node: OnnxNode, name: string, fallback: number, count: number): number[] {
  const given = node.ints(name);
  ensure(!given?.length || given.length === count, () => `${name} needs ${count} values`);
  return given?.length ? within32Bits(given, name) : repeated(fallback, count);
}

function explicitWindow(node: OnnxNode, count: number) {
  const [strides, dilations] = ["strides", "dilations"].map((name) => perAxis(node, name, 1, count));
  return { layout, strides, dilations, pads: perAxis(node, "pads", 0, 2 * count) } as const;
}

const autoPad = (node: OnnxNode) => node.choice("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER");

function windowOf(node: OnnxNode, x: Value, kernel: readonly number[]): Window {
  const window = explicitWindow(node, kernel.length);
  const mode = autoPad(node);
  ensureWindow(x, kernel, window);
  if (mode === "VALID") return { ...window, pads: repeated(0, 2 * kernel.length) };
  if (mode === "SAME_UPPER") return { ...window, pads: "same" };
  if (mode !== "SAME_LOWER") return window;
  const upper = padsOf(x, kernel, { ...window, pads: "same" }).map((pad) => fixedSize(pad, "SAME_LOWER padding"));
  return { ...window, pads: [...upper.slice(kernel.length), ...upper.slice(0, kernel.length)] };
}

export function convAttributes(node: OnnxNode, x: Value, w: Value): OpAttributes["conv"] {
  node.ignore("kernel_shape");
  return { ...windowOf(node, x, kernelOf(w, layout)), groups: node.count("group", 1) };
}

export function conv(b: Builder, node: OnnxNode, x: Value, w: Value, bias: Value | undefined): Value {
  return b.op("conv", bias ? [x, w, bias] : [x, w], convAttributes(node, x, w));
}

function convTranspose(b: Builder, node: OnnxNode): Value {
  node.ignore("kernel_shape");
  const [x, w] = node.inputs(2);
  const bias = node.optional(2);
  const kernel = kernelOf(w, layout);
  const window = explicitWindow(node, kernel.length);
  const mode = autoPad(node);
  ensureWindow(x, kernel, window);
  const wanted = node.ints("output_shape")?.slice(-kernel.length);
  let { pads } = window;
  let outputPadding = perAxis(node, "output_padding", 0, kernel.length);
  if (wanted?.length || mode.startsWith("SAME")) {
    // By how much the unpadded result is larger than the wanted one, which under SAME is size·stride.
    const excess = kernel.map((size, i) => {
      const margin = extentOf(size, window.dilations[i]) + outputPadding[i] - window.strides[i];
      if (!wanted?.length) return Math.max(margin, 0);
      return fixedSize(x.shape[i + 2], "with output_shape, each size") * window.strides[i] + margin - wanted[i];
    });
    const halves = [Math.floor, Math.ceil].map((round) => excess.map((total) => round(Math.max(total, 0) / 2)));
    pads = (mode === "SAME_UPPER" ? halves : halves.reverse()).flat();
    outputPadding = outputPadding.map((extra, i) => extra + Math.max(-excess[i], 0));
  } else if (mode === "VALID") pads = repeated(0, pads.length);
  return b.op("conv_transpose", bias ? [x, w, bias] : [x, w], {
    ...window,
    pads,
    outputPadding,
    groups: node.count("group", 1),
  });
}

/** Summing overlapping blocks into an image is a transposed convolution whose kernel k puts column k at place k. */
function col2Im(b: Builder, node: OnnxNode): Value {
  const x = node.ranked(0, 3);
  const image = node.fixed(1, "the image's size") ?? missing("image_shape");
  const block = node.fixed(2, "the block's size") ?? missing("block_shape");
  ensure(image.length === block.length, "the image and the block differ in rank");
  const window = explicitWindow(node, image.length);
  const room = image.map(
    (size, i) => size + window.pads[i] + window.pads[i + image.length] - extentOf(block[i], window.dilations[i]),
  );
  const places = b.count(block);
  const columns = b.reshape(x, [-1, places, ...room.map((size, i) => Math.floor(size / window.strides[i]) + 1)]);
  const identity = b.cast(b.equal(b.unsqueeze(b.range(places), [1]), b.range(places)), x.dtype);
  const attrs = { ...window, groups: 1, outputPadding: room.map((size, i) => size % window.strides[i]) };
  const planes = b.op("conv_transpose", [columns, b.reshape(identity, [places, 1, ...block])], attrs);
  return b.reshape(planes, [x.shape[0], D.floorDiv(x.shape[1], D.product(block)), ...image]);
}

/** Far above any real window. A pool's size is not backed by weights, so a few bytes can ask for any. */
const MAX_POOL_PLACES = 2 ** 20;

function poolKernel(node: OnnxNode): number[] {
  const kernel = node.ints("kernel_shape") ?? missing("kernel_shape");
  if (countOf(kernel) > MAX_POOL_PLACES)
    throw new InvalidModelError(`the window has more than ${MAX_POOL_PLACES} places`);
  return kernel;
}

function poolOf(node: OnnxNode, x: Value): Pool {
  const kernel = poolKernel(node);
  return { ...windowOf(node, x, kernel), kernel, ceil: node.flag("ceil_mode") };
}

/**
 * Where windows leave gaps, the formula for a pool's automatic padding gives less than none. That cuts the image, at its
 * start by half the amount. A convolution has no such formula.
 */
function cutByAutoPad(b: Builder, node: OnnxNode, x: Value, { kernel, strides, dilations }: Pool): Value {
  const mode = autoPad(node);
  if (mode !== "SAME_UPPER" && mode !== "SAME_LOWER") return x;
  return kernel.reduce((image, size, i) => {
    const extent = extentOf(size, dilations[i]);
    if (strides[i] < extent + 2) return image;
    const length = x.shape[i + 2];
    const reach = D.add(D.mul(D.sub(D.ceilDiv(length, strides[i]), 1), strides[i]), extent);
    const surplus = D.sub(D.sub(length, reach), mode === "SAME_LOWER" ? 1 : 0);
    return b.slice(image, i + 2, D.max(D.floorDiv(surplus, 2), 0));
  }, x);
}

export function averagePool(b: Builder, node: OnnxNode, x: Value): Value {
  const pool = poolOf(node, x);
  return b.op("average_pool", [cutByAutoPad(b, node, x, pool)], {
    ...pool,
    includePad: node.flag("count_include_pad"),
  });
}

/** `x`, padded so that plain windows cover it as the pool's do. */
function covered(b: Builder, x: Value, pool: Pool, fill: number | bigint): [Value, Pool] {
  const { kernel, strides, dilations } = pool;
  const before = padsOf(x, kernel, pool).slice(0, kernel.length);
  const after = windowCounts(x, kernel, pool, pool.ceil).map((count, i) => {
    const reach = D.add(D.mul(D.sub(count, 1), strides[i]), extentOf(kernel[i], dilations[i]));
    return D.max(D.sub(reach, D.add(before[i], x.shape[i + 2])), 0);
  });
  return [
    padSpatial(b, x, [...before, ...after], layout, fill),
    { ...pool, ceil: false, pads: repeated(0, 2 * kernel.length) },
  ];
}

/** The second output holds the first largest element of each window, as an offset into the whole of `x`. */
function maxPool(b: Builder, node: OnnxNode): Value[] {
  const { x } = node;
  const pool = poolOf(node, x);
  const columnMajor = node.flag("storage_order");
  const image = cutByAutoPad(b, node, x, pool);
  const y = b.op("max_pool", [image], pool);
  if (!node.wants(1)) return [y];
  const order = [0, 1, ...(columnMajor ? spatialAxes(layout, x.rank).reverse() : spatialAxes(layout, x.rank))];
  const offsets = b.transpose(
    b.reshape(
      b.range(b.count(x.shape)),
      order.map((axis) => x.shape[axis]),
    ),
    order,
  );
  const [values, places] = [
    covered(b, image, pool, extremes(x.dtype)[0]),
    covered(b, cutByAutoPad(b, node, offsets, pool), pool, -1),
  ].map(([padded, plain]) => taps(b, padded, pool.kernel, plain));
  const wins = (i: number) => b.and(b.equal(values[i], y), b.lessEqual(0, places[i]));
  return [y, places.reduceRight((later, place, i) => b.select(wins(i), place, later))];
}

function maxUnpool(b: Builder, node: OnnxNode): Value {
  const [x, places] = node.inputs(2);
  const given = node.optional(2);
  const kernel = poolKernel(node);
  const window = explicitWindow(node, kernel.length);
  ensureWindow(x, kernel, window);
  const sizes = kernel.map((size, i) =>
    D.add(D.mul(D.sub(x.shape[i + 2], 1), window.strides[i]), size - window.pads[i] - window.pads[i + kernel.length]),
  );
  const zeros = b.zeros(given ?? [...x.shape.slice(0, 2), ...sizes], x.dtype);
  const flat = [b.reshape(zeros, [-1]), b.reshape(places, [-1, 1]), b.reshape(x, [-1])];
  return b.reshape(b.op("scatter_nd", flat, { reduction: "replace", negative: false }), zeros.shape);
}

/** (Σ |x|^p)^(1/p) */
function norm(b: Builder, node: OnnxNode, sum: (powers: Value) => Value): Value {
  const p = node.count("p", 2);
  return b.pow(sum(b.pow(b.abs(node.x), p)), 1 / p);
}

function lpPool(b: Builder, node: OnnxNode): Value {
  const pool = poolOf(node, node.x);
  return norm(b, node, (powers) => {
    const [padded, plain] = covered(b, cutByAutoPad(b, node, powers, pool), pool, 0);
    return b.mul(b.op("average_pool", [padded], { ...plain, includePad: false }), countOf(pool.kernel));
  });
}

const spatial = (x: Value) => indices(x.rank).slice(2);

export const convolutionOps: Translators = {
  Col2Im: col2Im,
  Conv: (b, node) => conv(b, node, node.x, node.input(1), node.optional(2)),
  ConvTranspose: convTranspose,

  AveragePool: (b, node) => averagePool(b, node, node.x),
  GlobalAveragePool: (b, { x }) => b.mean(x, spatial(x), true),
  GlobalLpPool: (b, node) => norm(b, node, (powers) => b.sum(powers, spatial(powers), true)),
  GlobalMaxPool: (b, { x }) => b.reduce("max", x, spatial(x), true),
  LpPool: lpPool,
  MaxPool: maxPool,
  MaxUnpool: maxUnpool,
};
