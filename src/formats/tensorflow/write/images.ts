/** Convolution, pooling and resampling. */
import * as D from "../../../graph/dim.js";
import type { Node, Value } from "../../../graph/graph.js";
import { movingAxis, repeated, sameShape } from "../../../graph/shape.js";
import { kernelOf } from "../../../ops/convolution.js";
import { inferTypes } from "../../../ops/infer.js";
import type { Pool } from "../../../ops/pooling.js";
import { extentOf, isUnpadded, padsOf, type Window, windowCounts } from "../../../ops/windows.js";
import type { Lowering } from "../../../passes/capabilities.js";
import { isDepthwise } from "../../../passes/lowerings/windows.js";
import type { Attributes } from "./attributes.js";
import { PRECISE } from "./entries.js";
import type { FunctionWriter, Table } from "./function-writer.js";
import type { Ref } from "./node-writer.js";

const isDilated = ({ dilations }: Window) => dilations.some((dilation) => dilation > 1);
const isImage = (x: Value, { layout }: Window) => layout === "channels_last" && (x.rank === 4 || x.rank === 5);

/** On volumes, TensorFlow's `SAME` shifts the windows where a stride is longer than the kernel. */
function namedPadding(x: Value, kernel: readonly number[], window: Window): "VALID" | "SAME" | undefined {
  if (isUnpadded(window)) return "VALID";
  if (x.rank === 5 && kernel.some((size, i) => size < window.strides[i])) return undefined;
  const same = window.pads === "same" || sameShape(window.pads, padsOf(x, kernel, { ...window, pads: "same" }));
  return same ? "SAME" : undefined;
}

/** `x` is the side that the window slides over. Only the ops on two spatial axes take explicit padding. */
function windowAttributes(x: Value, kernel: readonly number[], window: Window): Attributes {
  const padding = namedPadding(x, kernel, window) ?? "EXPLICIT";
  const [top, left, bottom, right] = padsOf(x, kernel, window).map(Number);
  const explicit = padding === "EXPLICIT" ? [0, 0, top, bottom, left, right, 0, 0] : undefined;
  const dilations = isDilated(window) ? [1, ...window.dilations, 1] : undefined;
  return { strides: [1, ...window.strides, 1], dilations, padding, explicit_paddings: explicit };
}

/** [first, …kernel, last] as TensorFlow's [...kernel, last, first]. */
const filter = (w: FunctionWriter, weights: Value) =>
  w.build([weights], (b, k) => b.transpose(k, movingAxis(k.rank, 0, k.rank - 1)));

const withBias = (w: FunctionWriter, y: Ref, bias: Value | undefined) => (bias ? w.op("BiasAdd", [y, bias]) : y);

/** The depthwise op takes one stride for both axes. That does no harm where it gives the one row that is wanted. */
function depthwiseStrides({ inputs: [x, weights], outputs: [y], attrs }: Node<"conv">): number[] | undefined {
  const [down, across] = attrs.strides;
  const strides = [across, across];
  if (down === across) return strides;
  const [rows] = windowCounts(x, kernelOf(weights, attrs.layout), { ...attrs, strides });
  return x.shape[1] === 1 && y.shape[1] === 1 && rows === 1 ? strides : undefined;
}

/** With oneDNN, a convolution of one channel goes down a result of one column by the stride across, if its own is 1. */
function takesWrongStride({ inputs: [, weights], outputs: [y], attrs }: Node<"conv">): boolean {
  const [down, across] = attrs.strides.slice(-2);
  const [rows, columns] = y.shape.slice(-3);
  const hasOneChannel = attrs.groups === 1 && weights.shape.at(-1) === 1;
  return hasOneChannel && down === 1 && across > 1 && rows !== 1 && !D.atMost(2, columns);
}

/** A second channel of zeros, in the image and in the weights, takes such a convolution to another kernel. */
export const addInputChannel: Lowering = (b, call, node) => {
  if (node.op !== "conv" || !isImage(node.inputs[0], node.attrs) || !takesWrongStride(node)) return undefined;
  const [x, weights, ...bias] = call.inputs;
  const none = repeated(0, x.rank);
  const widened = [x, weights].map((operand) => b.pad(operand, none, none.with(-1, 1)));
  return b.op("conv", [...widened, ...bias], node.attrs);
};

/**
 * TensorFlow's optimiser fuses a grouped `Conv2D` into a kernel that has no groups, and the CPU kernels of the
 * depthwise op and of `Conv3D` have no dilations. With oneDNN, explicit padding ends the process, in the depthwise
 * op and where a window lies wholly in it.
 */
function canConvolve(node: Node<"conv">): boolean {
  const { inputs, attrs } = node;
  const [x, weights] = inputs;
  if (!isImage(x, attrs) || takesWrongStride(node)) return false;
  const kernel = kernelOf(weights, attrs.layout);
  if (attrs.groups === 1 && x.rank === 4) {
    return attrs.pads === "same" || attrs.pads.every((pad, i) => pad < extentOf(kernel[i % 2], attrs.dilations[i % 2]));
  }
  if (isDilated(attrs)) return false;
  if (attrs.groups === 1) return !!namedPadding(x, kernel, attrs);
  const strides = x.rank === 4 && isDepthwise(node) && depthwiseStrides(node);
  return !!strides && !!namedPadding(x, kernel, { ...attrs, strides });
}

function conv(w: FunctionWriter, node: Node<"conv">): Ref {
  const { inputs, attrs } = node;
  const [x, weights, bias] = inputs;
  const kernel = kernelOf(weights, attrs.layout);
  if (attrs.groups === 1) {
    return withBias(
      w,
      w.op(x.rank === 4 ? "Conv2D" : "Conv3D", [x, filter(w, weights)], windowAttributes(x, kernel, attrs)),
      bias,
    );
  }
  const perChannel = w.build([weights], (b, k) =>
    b.reshape(b.transpose(k, [1, 2, 3, 0]), [...kernel, attrs.groups, -1]),
  );
  const window = { ...attrs, strides: depthwiseStrides(node) ?? attrs.strides };
  return withBias(w, w.op("DepthwiseConv2dNative", [x, perChannel], windowAttributes(x, kernel, window)), bias);
}

function convTranspose(
  w: FunctionWriter,
  { inputs: [x, weights, bias], outputs: [y], attrs }: Node<"conv_transpose">,
): Ref {
  const shape = w.build([x, weights], (b, image, kernel) => {
    return b.cast(b.dims(inferTypes({ op: "conv_transpose", inputs: [image, kernel], attrs })[0].shape), "int32");
  });
  const attributes = windowAttributes(y, kernelOf(weights, attrs.layout), attrs);
  return withBias(
    w,
    w.op(x.rank === 4 ? "Conv2DBackpropInput" : "Conv3DBackpropInputV2", [shape, filter(w, weights), x], attributes),
    bias,
  );
}

function canPool(x: Value, pool: Pool): boolean {
  const shaped = isImage(x, pool) && (x.rank === 4 || x.dtype === "float32") && !pool.ceil && !isDilated(pool);
  return shaped && namedPadding(x, pool.kernel, pool) !== undefined;
}

function pool(w: FunctionWriter, op: "MaxPool" | "AvgPool", x: Value, attrs: Pool): Ref {
  return w.op(x.rank === 4 ? op : `${op}3D`, [x], {
    ...windowAttributes(x, attrs.kernel, attrs),
    ksize: [1, ...attrs.kernel, 1],
  });
}

/** TensorFlow multiplies by old/new where we divide by new/old. Only for a power of two is the nearest pixel sure to agree. */
function canResize({ inputs: [x], outputs: [y], attrs }: Node<"resize">): boolean {
  const { axes, mode, coordinates, rounding, scales } = attrs;
  if (x.rank !== 4 || scales || !axes.every((axis) => axis === 1 || axis === 2)) return false;
  if (mode === "linear")
    return x.dtype === "float32" && ["asymmetric", "half_pixel", "align_corners"].includes(coordinates);
  const doubled = axes.every((axis) => Number.isInteger(Math.log2(Number(D.exactDiv(y.shape[axis], x.shape[axis])))));
  if (mode !== "nearest" || !doubled) return false;
  // These are the ways to find the nearest pixel that simply repeat each one.
  if (rounding === "floor") return coordinates === "asymmetric" || coordinates === "tf_half_pixel_for_nn";
  return rounding !== "ceil" && coordinates === "half_pixel";
}

function resize(w: FunctionWriter, { inputs, attrs: { axes, mode, coordinates } }: Node<"resize">): Ref {
  const size = w.build(inputs, (b, x, sizes) =>
    b.cast(
      b.dims([1, 2].map((axis) => (axes.includes(axis) ? b.gather(sizes, axes.indexOf(axis)) : x.shape[axis]))),
      "int32",
    ),
  );
  if (mode === "nearest") return w.op("ResizeNearestNeighbor", [inputs[0], size]);
  const attributes = {
    align_corners: coordinates === "align_corners",
    half_pixel_centers: coordinates === "half_pixel",
  };
  return w.op("ResizeBilinear", [inputs[0], size], attributes);
}

export const imageOps: Table = {
  conv: { dtypes: PRECISE, when: canConvolve, write: conv },
  conv_transpose: {
    dtypes: PRECISE,
    when({ inputs: [x, weights], outputs: [y], attrs }) {
      const simple =
        attrs.groups === 1 && !isDilated(attrs) && attrs.outputPadding.every((n, i) => n < attrs.strides[i]);
      return isImage(x, attrs) && simple && !!namedPadding(y, kernelOf(weights, attrs.layout), attrs);
    },
    write: convTranspose,
  },
  max_pool: {
    dtypes: [...PRECISE, "int32", "int64"],
    when: ({ inputs: [x], attrs }) => canPool(x, attrs),
    write: (w, { inputs: [x], attrs }) => pool(w, "MaxPool", x, attrs),
  },
  average_pool: {
    dtypes: PRECISE,
    when: ({ inputs: [x], attrs }) => canPool(x, attrs) && !attrs.includePad,
    write: (w, { inputs: [x], attrs }) => pool(w, "AvgPool", x, attrs),
  },
  resize: { dtypes: [...PRECISE, "uint8", "int32", "int64"], when: canResize, write: resize },
};
