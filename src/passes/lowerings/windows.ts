/** Restates convolutions and pooling for targets that have only their plain two-dimensional forms. */
import type { Call } from "../../graph/graph.js";
import { indices, isStatic, repeated, withoutAxes } from "../../graph/shape.js";
import { channelAxis, isUnpadded, padSpatial, spatialAxes, type Window } from "../../ops/windows.js";
import type { Lowering } from "../capabilities.js";

function inOneRow<A extends Window>(window: A): A {
  const { strides, dilations, pads } = window;
  return {
    ...window,
    strides: [1, ...strides],
    dilations: [1, ...dilations],
    pads: pads === "same" ? pads : [0, pads[0], 0, pads[1]],
  };
}

/** The same call over images of one row, for the ops that slide a window. */
function overOneRow(call: Call) {
  switch (call.op) {
    case "conv":
      return { ...call, attrs: inOneRow(call.attrs) };
    case "conv_transpose":
      return { ...call, attrs: { ...inOneRow(call.attrs), outputPadding: [0, ...call.attrs.outputPadding] } };
    case "max_pool":
      return { ...call, attrs: { ...inOneRow(call.attrs), kernel: [1, ...call.attrs.kernel] } };
    case "average_pool":
      return { ...call, attrs: { ...inOneRow(call.attrs), kernel: [1, ...call.attrs.kernel] } };
    default:
      return undefined;
  }
}

/** A signal becomes an image with one row. */
export const signalsAsImages: Lowering = (b, call) => {
  const overImages = call.inputs[0]?.rank === 3 ? overOneRow(call) : undefined;
  if (!overImages) return undefined;
  const [row] = spatialAxes(overImages.attrs.layout, 4);
  const inputs = call.inputs.map((x) => (x.rank === 3 ? b.unsqueeze(x, [row]) : x));
  return b.squeeze(b.emit({ ...overImages, inputs })[0], [row]);
};

/** Whether each group of a convolution has one input channel. */
export function isDepthwise({ inputs: [, w], attrs: { groups, layout } }: Call<"conv">): boolean {
  return groups > 1 && w.shape[channelAxis(layout, w.rank)] === 1;
}

/** One convolution for each group, side by side. */
export const splitGroups: Lowering = (b, call) => {
  if (call.op !== "conv" || call.attrs.groups === 1 || isDepthwise(call)) return undefined;
  const { inputs, attrs } = call;
  const channel = channelAxis(attrs.layout, inputs[0].rank);
  const parts = inputs.map((operand, i) => b.split(operand, i === 0 ? channel : 0, attrs.groups));
  const results = parts[0].map((_, group) =>
    b.op(
      "conv",
      parts.map((operand) => operand[group]),
      { ...attrs, groups: 1 },
    ),
  );
  return b.concat(results, channel);
};

/** A transposed convolution with pads is one without, cropped. */
export const cropTransposed: Lowering = (b, call) => {
  if (call.op !== "conv_transpose" || isUnpadded(call.attrs) || call.inputs[0].rank !== 4) return undefined;
  const { layout, groups, dilations, pads, outputPadding } = call.attrs;
  if (groups > 1 || dilations.some((dilation) => dilation > 1)) return undefined;
  const excess = outputPadding.map((extra, i) => extra - pads[i + 2]);
  const attrs = { ...call.attrs, pads: repeated(0, 4), outputPadding: excess.map((amount) => Math.max(amount, 0)) };
  return spatialAxes(layout, 4).reduce(
    (y, axis, i) => b.slice(y, axis, pads[i], excess[i] < 0 ? excess[i] : undefined),
    b.op("conv_transpose", call.inputs, attrs),
  );
};

/** A convolution of volumes is the sum of one of images for each position of the kernel's depth. */
export const volumesAsImages: Lowering = (b, call, { outputs: [y] }) => {
  if (call.op !== "conv" || y.rank !== 5 || call.attrs.layout !== "channels_last") return undefined;
  const [x, w, ...bias] = call.inputs;
  const { strides, dilations, pads } = call.attrs;
  if (pads === "same" || !isStatic(y.shape)) return undefined;
  const deep = padSpatial(b, x, [pads[0], 0, 0, pads[3], 0, 0], "channels_last");
  const reach = (y.shape[1] - 1) * strides[0] + 1;
  const attrs = {
    ...call.attrs,
    strides: strides.slice(1),
    dilations: dilations.slice(1),
    pads: withoutAxes(pads, [0, 3]),
  };
  const terms = indices(Number(w.shape[1])).map((depth) => {
    const start = depth * dilations[0];
    const images = b.reshape(b.slice(deep, 1, start, start + reach, strides[0]), [-1, ...x.shape.slice(2)]);
    return b.op("conv", [images, b.gather(w, depth, 1), ...(depth === 0 ? bias : [])], attrs);
  });
  return b.reshape(
    terms.reduce((sum, term) => b.add(sum, term)),
    y.shape,
  );
};
