import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices, movingAxis, repeated } from "../../../../graph/shape.js";
import { countOf } from "../../../../graph/tensor.js";
import { ensureRank, within32Bits } from "../../../../ops/recipes/operands.js";
import { channelAxis, extentOf, layoutPerm, spatialOf, taps, type Window } from "../../../../ops/windows.js";
import type { Call } from "../call.js";
import type { Definitions } from "../layer.js";
import { activate } from "./activations.js";
import { withBias } from "./core.js";
import { forRanks } from "./families.js";

/** The window of a convolution or a pool. Without strides of its own, a pool steps by its size. */
export function windowOf(call: Call, kernel: readonly number[], strides: readonly number[] = [1]): Window {
  const dilations = call.sizes("dilation_rate", kernel.length, [1]);
  const none = repeated(0, kernel.length);
  const causal = [...kernel.map((size, i) => extentOf(size, dilations[i]) - 1), ...none];
  const pads = call.choice<Window["pads"]>("padding", { valid: [...none, ...none], same: "same", causal }, "valid");
  const steps = call.sizes("strides", kernel.length, strides);
  within32Bits([...kernel, ...steps, ...dilations], "a window's size, stride or dilation");
  return { layout: call.layout, strides: steps, dilations, pads };
}

/** A window that neither strides nor dilates. */
export function denseWindow(call: Call, rank: number, pads: Window["pads"]): Window {
  return { layout: call.layout, strides: repeated(1, rank), dilations: repeated(1, rank), pads };
}

/** Keras's […kernel, in, out] as [out, …kernel, in] or [out, in, …kernel]. */
function inLayout({ b, layout, version }: Call, kernel: Value): Value {
  const backend = version.standaloneBackend ?? "tensorflow";
  if (backend !== "tensorflow") {
    refuse(
      `convolutions of the ${backend} back end differ from TensorFlow's`,
      "Load and save the model with TensorFlow",
    );
  }
  const outFirst = b.transpose(kernel, movingAxis(kernel.rank, kernel.rank - 1, 0));
  return b.transpose(outFirst, layoutPerm("channels_last", layout, kernel.rank));
}

export function convolve(
  call: Call,
  x: Value,
  kernel: Value,
  bias: Value | undefined,
  window: Window,
  groups = 1,
): Value {
  return call.b.op("conv", [x, inLayout(call, kernel), ...(bias ? [bias] : [])], { ...window, groups });
}

function imageOf(call: Call, rank: number) {
  const x = call.real;
  ensureRank(x, rank + 2);
  return { x, size: call.sizes("kernel_size", rank), channels: x.shape[channelAxis(call.layout, x.rank)] };
}

function ensureUngrouped(call: Call): void {
  if (call.int("groups", 1) !== 1) refuse("groups are not supported in this kind of convolution");
}

function convolution(call: Call, rank: number): Value {
  const { b, real } = call;
  const size = call.sizes("kernel_size", rank);
  const filters = call.int("filters");
  const kernel = call.weight("kernel", [...size, undefined, filters]);
  // Keras 2 takes any number of batch axes.
  const batch = real.shape.slice(0, -rank - 1);
  const image = real.shape.slice(-rank - 1);
  const x = b.reshape(real, [b.count(batch), ...image]);
  const y = convolve(call, x, kernel, call.optionalWeight("bias"), windowOf(call, size), call.int("groups", 1));
  return activate(call, b.reshape(y, [...batch, ...y.shape.slice(1)]));
}

/** A kernel […kernel, channels, multiplier] is a convolution with one group for each channel. */
function depthwise(call: Call, rank: number, bias?: Value): Value {
  const { x, size, channels } = imageOf(call, rank);
  ensureUngrouped(call);
  const kernel = call.weight("depthwise_kernel", [...size, channels, call.int("depth_multiplier", 1)]);
  const groups = fixedSize(kernel.shape[rank], "the number of channels");
  return convolve(call, x, call.b.reshape(kernel, [...size, 1, -1]), bias, windowOf(call, size), groups);
}

function separable(call: Call, rank: number): Value {
  const kernel = call.weight("pointwise_kernel", [...repeated(1, rank), undefined, call.int("filters")]);
  const window = denseWindow(call, rank, repeated(0, 2 * rank));
  return activate(call, convolve(call, depthwise(call, rank), kernel, call.optionalWeight("bias"), window));
}

function transposed(call: Call, rank: number): Value {
  const { x, size, channels } = imageOf(call, rank);
  ensureUngrouped(call);
  const kernel = call.weight("kernel", [...size, call.int("filters"), channels]);
  const window = windowOf(call, size);
  const extra = call.ints("output_padding", []);
  // An axis of n becomes (n - 1)·stride + tail. Where the kernel reaches further, the rest is cut off, more at the end.
  const excess = indices(rank).map((i) => {
    const extent = extentOf(size[i], window.dilations[i]);
    const stride = window.strides[i];
    const padding = extra[i] ?? extra[0];
    if (padding === undefined) return extent - (window.pads === "same" ? stride : Math.max(extent, stride));
    return extent - ((window.pads === "same" ? extent % 2 : extent) + padding);
  });
  const cut = excess.map((amount) => Math.max(amount, 0));
  const pads = [...cut.map((amount) => Math.floor(amount / 2)), ...cut.map((amount) => Math.ceil(amount / 2))];
  const attrs = { ...window, groups: 1, pads, outputPadding: excess.map((amount) => Math.max(-amount, 0)) };
  const bias = call.optionalWeight("bias");
  return activate(call, call.b.op("conv_transpose", [x, inLayout(call, kernel), ...(bias ? [bias] : [])], attrs));
}

/** Each position has a kernel of its own, [positions, patch, filters]. A patch is flattened in the image's layout. */
function locallyConnected(call: Call, rank: number): Value {
  const { b, layout } = call;
  const { x, size } = imageOf(call, rank);
  if (call.int("implementation", 1) !== 1) refuse("only implementation=1 is supported");
  const window = windowOf(call, size);
  const filters = call.int("filters");
  const kernel = call.weight("kernel", [undefined, undefined, filters]);
  ensure(countOf(size) <= fixedSize(kernel.shape[1], "the size of a patch"), "its kernel is too small");
  const views = taps(b, x, size, window).map((tap) => b.transpose(tap, layoutPerm(layout, "channels_last", x.rank)));
  const batch = x.shape[0];
  const counts = spatialOf(views[0].shape, "channels_last");
  const patches = b.reshape(b.stack(views, layout === "channels_last" ? -2 : -1), [batch, ...kernel.shape.slice(0, 2)]);
  const rows = b.transpose(b.matmul(b.transpose(patches, [1, 0, 2]), kernel), [1, 0, 2]);
  const y = b.transpose(b.reshape(rows, [batch, ...counts, filters]), layoutPerm("channels_last", layout, x.rank));
  const bias = call.optionalWeight("bias");
  return activate(call, bias ? b.add(y, b.reshape(bias, y.shape.slice(1))) : y);
}

const family = (name: string, kernels: string[], translate: (call: Call, rank: number) => Value, ranks?: number[]) =>
  forRanks(
    name,
    (rank) => ({ weights: (config) => withBias(config, ...kernels), translate: (call) => translate(call, rank) }),
    ranks,
  );

const depthwiseLayer = (call: Call, rank: number) => activate(call, depthwise(call, rank, call.optionalWeight("bias")));

export const convolutionLayers: Definitions = {
  ...family("Conv#D", ["kernel"], convolution),
  ...family("Conv#DTranspose", ["kernel"], transposed),
  ...family("DepthwiseConv#D", ["depthwise_kernel"], depthwiseLayer, [1, 2]),
  ...family("SeparableConv#D", ["depthwise_kernel", "pointwise_kernel"], separable, [1, 2]),
  ...family("LocallyConnected#D", ["kernel"], locallyConnected, [1, 2]),
};
