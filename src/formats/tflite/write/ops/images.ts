/** Convolutions, pooling and resampling, all with the channels last. */
import * as D from "../../../../graph/dim.js";
import type { Node, Value } from "../../../../graph/graph.js";
import { isStatic, sameShape } from "../../../../graph/shape.js";
import { kernelOf } from "../../../../ops/convolution.js";
import { extentOf, isUnpadded, padsOf, type Window } from "../../../../ops/windows.js";
import { isDepthwise } from "../../../../passes/lowerings/windows.js";
import type { Selector } from "../selector.js";
import { ARITHMETIC, type Entry, FLOAT, type OpTable } from "../table.js";
import { biasOrZeros, dynamicWeights, transposedWeights } from "../weights.js";

type Padding = "SAME" | "VALID";

const LAYOUT = "channels_last";
const isImage = (x: Value, { layout }: Pick<Window, "layout">) => x.rank === 4 && layout === LAYOUT;

/** The builtin kernels hold a padding, and a convolution's strides and dilations, in 16 bits. */
const LONGEST_STEP = 2 ** 15 - 1;

const hasShortSteps = ({ strides, dilations }: Pick<Window, "strides" | "dilations">) =>
  Math.max(...strides, ...dilations) <= LONGEST_STEP;

/** The format's name for a window's padding, if it has one. */
function paddingOf(x: Value, kernel: readonly number[], window: Window): Padding | undefined {
  if (isUnpadded(window)) return "VALID";
  if (kernel.some((size, i) => extentOf(size, window.dilations[i]) > 2 * LONGEST_STEP)) return undefined;
  return window.pads === "same" || sameShape(window.pads, padsOf(x, kernel, { ...window, pads: "same" }))
    ? "SAME"
    : undefined;
}

export const convPadding = ({ inputs: [x, weights], attrs }: Node<"conv">): Padding | undefined =>
  paddingOf(x, kernelOf(weights, LAYOUT), attrs);

function hasNativeConv(node: Node<"conv">): boolean {
  const { inputs, attrs } = node;
  const [x, weights] = inputs;
  const spatial = x.rank === 4 || (x.rank === 5 && attrs.groups === 1);
  const plain = spatial && attrs.layout === LAYOUT && isStatic(weights.shape) && hasShortSteps(attrs);
  return plain && convPadding(node) !== undefined;
}

function conv(s: Selector, node: Node<"conv">): Value {
  const [x, weights] = node.inputs;
  const bias = biasOrZeros(s, node.inputs[2], weights.shape[0]);
  const [y] = node.outputs;
  const { strides, dilations, groups } = node.attrs;
  const options = {
    padding: convPadding(node),
    strideH: strides.at(-2),
    strideW: strides.at(-1),
    dilationHFactor: dilations.at(-2),
    dilationWFactor: dilations.at(-1),
  };
  if (x.rank === 5) {
    const filter = transposedWeights(s, weights, [1, 2, 3, 4, 0]);
    return s.op("CONV_3D", [x, filter, bias], y, { ...options, strideD: strides[0], dilationDFactor: dilations[0] });
  }
  if (!isDepthwise(node))
    return s.op("CONV_2D", [x, dynamicWeights(s, weights, [0, 1, 2, 3]) ?? weights, bias], y, options);
  const depthMultiplier = Number(weights.shape[0]) / groups;
  return s.op("DEPTHWISE_CONV_2D", [x, transposedWeights(s, weights, [3, 1, 2, 0]), bias], y, {
    ...options,
    depthMultiplier,
  });
}

/** How much longer than stride · size each spatial axis of a transposed convolution's result is. */
function marginsOf({ inputs: [, weights], attrs: { strides, pads, outputPadding } }: Node<"conv_transpose">): number[] {
  return kernelOf(weights, LAYOUT).map((size, i) => size - strides[i] - pads[i] - pads[i + 2] + outputPadding[i]);
}

function transposedPadding(node: Node<"conv_transpose">): Padding | undefined {
  const { strides, pads, outputPadding } = node.attrs;
  if (isUnpadded(node.attrs)) return outputPadding.every((extra, i) => extra < strides[i]) ? "VALID" : undefined;
  const kernel = kernelOf(node.inputs[1], LAYOUT);
  return marginsOf(node).every((margin, i) => margin === 0 && pads[i] === (kernel[i] - strides[i]) >> 1)
    ? "SAME"
    : undefined;
}

function hasNativeTransposed(node: Node<"conv_transpose">): boolean {
  const [x, weights] = node.inputs;
  const { groups, dilations } = node.attrs;
  const plain = isImage(x, node.attrs) && isStatic(weights.shape) && groups === 1 && dilations.every((n) => n === 1);
  return plain && hasShortSteps(node.attrs) && transposedPadding(node) !== undefined;
}

/** The result's shape: stride · size + margin, on each spatial axis. */
function transposedShape(s: Selector, node: Node<"conv_transpose">): Value {
  const { shape } = node.outputs[0];
  if (isStatic(shape)) return s.ints(shape);
  const sizes = { dtype: "int32", shape: [4] } as const;
  const scaled = s.op("MUL", [s.shapeOf(node.inputs[0]), s.ints([1, ...node.attrs.strides, 0])], sizes);
  return s.op("ADD", [scaled, s.ints([0, ...marginsOf(node), Number(shape[3])])], sizes);
}

function convTranspose(s: Selector, node: Node<"conv_transpose">): Value {
  const [x, weights] = node.inputs;
  const [y] = node.outputs;
  const [strideH, strideW] = node.attrs.strides;
  const bias = biasOrZeros(s, node.inputs[2], y.shape[3]);
  const operands = [transposedShape(s, node), transposedWeights(s, weights, [3, 1, 2, 0]), x, bias];
  return s.op("TRANSPOSE_CONV", operands, y, { padding: transposedPadding(node), strideH, strideW });
}

const pool = (name: "MAX_POOL_2D" | "AVERAGE_POOL_2D"): Entry<"max_pool" | "average_pool"> => ({
  dtypes: FLOAT,
  when({ inputs: [x], attrs }) {
    const plain = !attrs.ceil && !("includePad" in attrs && attrs.includePad) && attrs.dilations.every((n) => n === 1);
    return plain && isImage(x, attrs) && paddingOf(x, attrs.kernel, attrs) !== undefined;
  },
  select(s, node) {
    const { kernel, strides } = node.attrs;
    return s.op(name, node.inputs, node.outputs[0], {
      padding: paddingOf(node.inputs[0], kernel, node.attrs),
      strideH: strides[0],
      strideW: strides[1],
      filterHeight: kernel[0],
      filterWidth: kernel[1],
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
  const [y] = node.outputs;
  const { axes, mode, scales, coordinates } = node.attrs;
  const spatial = y.rank === 4 && axes.every((axis) => axis === 1 || axis === 2);
  if (!spatial || scales || (axes.length < 2 && !isStatic(y.shape.slice(1, 3)))) return false;
  if (mode !== "linear") return mode === "nearest" && repeatsElements(node);
  if (coordinates === "pytorch_half_pixel")
    return axes.every((axis) => y.shape[axis] !== 1 && D.atMost(D.min(2, node.inputs[0].shape[axis]), y.shape[axis]));
  return coordinates !== "tf_half_pixel_for_nn";
}

function resize(
  s: Selector,
  { inputs: [x, sizes], outputs: [y], attrs: { axes, mode, coordinates } }: Node<"resize">,
): Value {
  const spatial = y.shape.slice(1, 3);
  const ordered = () =>
    axes[0] === 1 ? s.int32(sizes) : s.op("REVERSE_V2", [s.int32(sizes), s.ints([0])], { dtype: "int32", shape: [2] });
  const operands = [x, isStatic(spatial) ? s.ints(spatial) : ordered()];
  // Reading at the centres keeps a nearest neighbour away from the boundaries at which rounding would matter.
  if (mode === "nearest") return s.op("RESIZE_NEAREST_NEIGHBOR", operands, y, { halfPixelCenters: true });
  const options = {
    alignCorners: coordinates === "align_corners",
    halfPixelCenters: coordinates.includes("half_pixel"),
  };
  return s.op("RESIZE_BILINEAR", operands, y, options);
}

const blocks = (name: "DEPTH_TO_SPACE" | "SPACE_TO_DEPTH"): Entry<"depth_to_space" | "space_to_depth"> => ({
  dtypes: ARITHMETIC,
  when: ({ inputs, attrs }) => isImage(inputs[0], attrs),
  select: (s, { inputs, outputs, attrs }) => s.op(name, inputs, outputs[0], { blockSize: attrs.block }),
});

export const imageOps = {
  conv: { dtypes: FLOAT, when: hasNativeConv, select: conv },
  conv_transpose: { dtypes: FLOAT, when: hasNativeTransposed, select: convTranspose },
  max_pool: pool("MAX_POOL_2D"),
  average_pool: pool("AVERAGE_POOL_2D"),
  resize: { dtypes: FLOAT, when: hasNativeResize, select: resize },
  depth_to_space: blocks("DEPTH_TO_SPACE"),
  space_to_depth: blocks("SPACE_TO_DEPTH"),
  lrn: {
    dtypes: FLOAT,
    when: ({ inputs, attrs }) => isImage(inputs[0], attrs) && attrs.size % 2 === 1,
    select: (s, { inputs, outputs, attrs: { size, alpha, beta, bias } }) =>
      s.op("LOCAL_RESPONSE_NORMALIZATION", inputs, outputs[0], { radius: (size - 1) / 2, alpha, beta, bias }),
  },
} satisfies OpTable;
