/** Convolutions, pooling and resampling, all with the channels last. */
import * as D from "../../../../graph/dim.js";
import type { Node, Value } from "../../../../graph/graph.js";
import { isStatic, sameShape } from "../../../../graph/shape.js";
import { kernelOf } from "../../../../ops/convolution.js";
import { extentOf, isUnpadded, padsOf, type Window } from "../../../../ops/windows.js";
import { isDepthwise } from "../../../../passes/lowerings/windows.js";
import type { SubgraphWriter } from "../subgraph.js";
import { ARITHMETIC, type Entry, FLOAT, type OpTable } from "../table.js";
import { biasFor, transposedWeights } from "../weights.js";

const LAYOUT = "channels_last";
const isImage = (x: Value, { layout }: Pick<Window, "layout">) => x.rank === 4 && layout === LAYOUT;

/** The format's name for a window's padding, if it has one. */
function paddingOf(x: Value, kernel: readonly number[], window: Window): "SAME" | "VALID" | undefined {
  if (isUnpadded(window)) return "VALID";
  return window.pads === "same" || sameShape(window.pads, padsOf(x, kernel, { ...window, pads: "same" }))
    ? "SAME"
    : undefined;
}

/** XNNPACK misplaces SAME windows that leave gaps between them, and `onert` computes only one of those that span the image. */
function convPadding({ inputs: [x, weights], attrs }: Node<"conv">) {
  const kernel = kernelOf(weights, LAYOUT);
  const padding = paddingOf(x, kernel, attrs);
  const gaps = kernel.some((size, i) => extentOf(size, attrs.dilations[i]) < attrs.strides[i]);
  return padding === "SAME" && (gaps || sameShape(kernel, x.shape.slice(1, -1))) ? undefined : padding;
}

function hasNativeConv(node: Node<"conv">): boolean {
  const { inputs, attrs } = node;
  const [x, weights] = inputs;
  const spatial = x.rank === 4 || (x.rank === 5 && attrs.groups === 1);
  return spatial && attrs.layout === LAYOUT && isStatic(weights.shape) && convPadding(node) !== undefined;
}

function conv(w: SubgraphWriter, node: Node<"conv">): Value {
  const [x, weights] = node.inputs;
  const bias = biasFor(w, node.inputs, weights.shape[0]);
  const [[y], { strides, dilations, groups }] = [node.outputs, node.attrs];
  const options = {
    padding: convPadding(node),
    strideH: strides.at(-2),
    strideW: strides.at(-1),
    dilationHFactor: dilations.at(-2),
    dilationWFactor: dilations.at(-1),
    fusedActivationFunction: w.activation(node),
  };
  if (x.rank === 5) {
    const filter = transposedWeights(w, weights, [1, 2, 3, 4, 0]);
    return w.op("CONV_3D", [x, filter, bias], y, { ...options, strideD: strides[0], dilationDFactor: dilations[0] });
  }
  if (!isDepthwise(node)) return w.op("CONV_2D", [x, weights, bias], y, options);
  const depthMultiplier = Number(weights.shape[0]) / groups;
  return w.op("DEPTHWISE_CONV_2D", [x, transposedWeights(w, weights, [3, 1, 2, 0]), bias], y, {
    ...options,
    depthMultiplier,
  });
}

/** How much longer than stride · size each spatial axis of a transposed convolution's result is. */
function marginsOf({ inputs: [, weights], attrs: { strides, pads, outputPadding } }: Node<"conv_transpose">): number[] {
  return kernelOf(weights, LAYOUT).map((size, i) => size - strides[i] - pads[i] - pads[i + 2] + outputPadding[i]);
}

function transposedPadding(node: Node<"conv_transpose">): "SAME" | "VALID" | undefined {
  const { strides, pads, outputPadding } = node.attrs;
  if (isUnpadded(node.attrs)) return outputPadding.every((extra, i) => extra < strides[i]) ? "VALID" : undefined;
  const kernel = kernelOf(node.inputs[1], LAYOUT);
  return marginsOf(node).every((margin, i) => margin === 0 && pads[i] === (kernel[i] - strides[i]) >> 1)
    ? "SAME"
    : undefined;
}

function hasNativeTransposed(node: Node<"conv_transpose">): boolean {
  const [[x, weights], { groups, dilations }] = [node.inputs, node.attrs];
  const plain = isImage(x, node.attrs) && isStatic(weights.shape) && groups === 1 && dilations.every((n) => n === 1);
  return plain && transposedPadding(node) !== undefined;
}

function convTranspose(w: SubgraphWriter, node: Node<"conv_transpose">): Value {
  const [[y], { strides }] = [node.outputs, node.attrs];
  const channels = Number(y.shape[3]);
  const [x, weights] = node.inputs;
  const bias = biasFor(w, node.inputs, channels);
  const sizes = { dtype: "int32" as const, shape: [4] };
  const shape = isStatic(y.shape)
    ? w.ints(y.shape)
    : w.op(
        "ADD",
        [w.op("MUL", [w.shapeOf(x), w.ints([1, ...strides, 0])], sizes), w.ints([0, ...marginsOf(node), channels])],
        sizes,
      );
  const options = {
    padding: transposedPadding(node),
    strideH: strides[0],
    strideW: strides[1],
    fusedActivationFunction: w.activation(node),
  };
  return w.op("TRANSPOSE_CONV", [shape, transposedWeights(w, weights, [3, 1, 2, 0]), x, bias], y, options);
}

const pool = (name: "MAX_POOL_2D" | "AVERAGE_POOL_2D"): Entry<"max_pool" | "average_pool"> => ({
  dtypes: FLOAT,
  when({ inputs: [x], attrs }) {
    const plain = !attrs.ceil && !("includePad" in attrs && attrs.includePad) && attrs.dilations.every((n) => n === 1);
    return plain && isImage(x, attrs) && paddingOf(x, attrs.kernel, attrs) !== undefined;
  },
  write(w, node) {
    const { kernel, strides } = node.attrs;
    return w.op(name, node.inputs, node.outputs[0], {
      padding: paddingOf(node.inputs[0], kernel, node.attrs),
      strideH: strides[0],
      strideW: strides[1],
      filterHeight: kernel[0],
      filterWidth: kernel[1],
      fusedActivationFunction: w.activation(node),
    });
  },
});

/** Whether each element is just repeated. Other nearest neighbours depend on how a kernel rounds its coordinates. */
function repeatsElements({
  inputs: [x],
  outputs: [y],
  attrs: { axes, coordinates, rounding },
}: Node<"resize">): boolean {
  const centred = coordinates.includes("half_pixel") && coordinates !== "tf_half_pixel_for_nn";
  const plain = centred ? rounding.startsWith("round") : coordinates !== "align_corners" && rounding === "floor";
  return plain && axes.every((axis) => typeof D.exactDiv(y.shape[axis], x.shape[axis]) === "number");
}

function hasNativeResize(node: Node<"resize">): boolean {
  const [[y], { axes, mode, scales, coordinates }] = [node.outputs, node.attrs];
  const spatial = y.rank === 4 && axes.every((axis) => axis === 1 || axis === 2);
  if (!spatial || scales || (axes.length < 2 && !isStatic(y.shape.slice(1, 3)))) return false;
  if (mode !== "linear") return mode === "nearest" && repeatsElements(node);
  if (coordinates === "pytorch_half_pixel")
    return axes.every((axis) => y.shape[axis] !== 1 && D.atMost(D.min(2, node.inputs[0].shape[axis]), y.shape[axis]));
  return coordinates !== "tf_half_pixel_for_nn";
}

function resize(
  w: SubgraphWriter,
  { inputs: [x, sizes], outputs: [y], attrs: { axes, mode, coordinates } }: Node<"resize">,
): Value {
  const spatial = y.shape.slice(1, 3);
  const ordered = () =>
    axes[0] === 1 ? w.int32(sizes) : w.op("REVERSE_V2", [w.int32(sizes), w.ints([0])], { dtype: "int32", shape: [2] });
  const operands = [x, isStatic(spatial) ? w.ints(spatial) : ordered()];
  // Reading at the centres keeps a nearest neighbour away from the boundaries at which rounding would matter.
  if (mode === "nearest") return w.op("RESIZE_NEAREST_NEIGHBOR", operands, y, { halfPixelCenters: true });
  const options = {
    alignCorners: coordinates === "align_corners",
    halfPixelCenters: coordinates.includes("half_pixel"),
  };
  return w.op("RESIZE_BILINEAR", operands, y, options);
}

const blocks = (name: "DEPTH_TO_SPACE" | "SPACE_TO_DEPTH"): Entry<"depth_to_space" | "space_to_depth"> => ({
  dtypes: ARITHMETIC,
  when: ({ inputs, attrs }) => isImage(inputs[0], attrs),
  write: (w, { inputs, outputs, attrs }) => w.op(name, inputs, outputs[0], { blockSize: attrs.block }),
});

export const imageOps = {
  conv: { dtypes: FLOAT, when: hasNativeConv, write: conv },
  conv_transpose: { dtypes: FLOAT, when: hasNativeTransposed, write: convTranspose },
  max_pool: pool("MAX_POOL_2D"),
  average_pool: pool("AVERAGE_POOL_2D"),
  resize: { dtypes: FLOAT, when: hasNativeResize, write: resize },
  depth_to_space: blocks("DEPTH_TO_SPACE"),
  space_to_depth: blocks("SPACE_TO_DEPTH"),
  lrn: {
    dtypes: FLOAT,
    when: ({ inputs, attrs }) => isImage(inputs[0], attrs) && attrs.size % 2 === 1,
    write: (w, { inputs, outputs, attrs: { size, alpha, beta, bias } }) =>
      w.op("LOCAL_RESPONSE_NORMALIZATION", inputs, outputs[0], { radius: (size - 1) / 2, alpha, beta, bias }),
  },
} satisfies OpTable;
