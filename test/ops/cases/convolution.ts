import { imageShape, type Layout } from "../../../src/ops/windows.js";
import { type Case, graph, weights } from "../case.js";

export const LAYOUTS = ["channels_first", "channels_last"] as const;

/** An image with dynamic batch and spatial sizes. */
export const image = (layout: Layout, axes: number, channels: number, dtype = "float32"): string =>
  `${dtype}[${imageShape("n", String(channels), ["m", "k", "4"].slice(0, axes), layout)}]`;

/** Attributes of a window, with strides and dilations of 1 and no padding unless they are given. */
export const windowOf = <W extends { kernel: number[] }>(layout: Layout, given: W) => ({
  layout,
  strides: given.kernel.map(() => 1),
  dilations: given.kernel.map(() => 1),
  pads: [...given.kernel, ...given.kernel].map(() => 0),
  ...given,
});

const CONVOLUTIONS = {
  plain: { kernel: [3, 2] },
  pointwise: { kernel: [1, 1], strides: [2, 2] },
  "padded evenly": { kernel: [3, 3], pads: [1, 1, 1, 1] },
  "padded unevenly": { kernel: [3, 3], pads: [0, 2, 1, 0], strides: [2, 1] },
  same: { kernel: [3, 4], pads: "same", strides: [2, 3] },
  "same with gaps": { kernel: [2, 1], pads: "same", strides: [3, 2] },
  "same and dilated": { kernel: [3, 2], pads: "same", dilations: [2, 3] },
  "dilated and strided": { kernel: [2, 2], dilations: [2, 1], strides: [2, 2] },
  grouped: { kernel: [2, 2], groups: 2 },
  depthwise: { kernel: [3, 3], groups: 4, pads: [1, 1, 1, 1], strides: [2, 2] },
  "depthwise and dilated": { kernel: [2, 2], groups: 4, dilations: [2, 2] },
  "depthwise with uneven strides": { kernel: [2, 2], groups: 4, strides: [1, 2] },
  "causal in 1D": { kernel: [3], pads: [4, 0], dilations: [2] },
  "depthwise in 1D": { kernel: [3], pads: "same", strides: [2], groups: 4 },
  "in 3D": { kernel: [2, 3, 2], pads: [0, 1, 1, 1, 1, 0], strides: [2, 1, 1] },
  "grouped and dilated in 3D": { kernel: [2, 1, 2], groups: 2, dilations: [2, 1, 2] },
};

const TRANSPOSED = {
  plain: { kernel: [3, 2] },
  doubling: { kernel: [4, 4], strides: [2, 2], pads: [1, 1, 1, 1] },
  "with output padding": { kernel: [3, 3], strides: [2, 3], pads: [1, 0, 1, 2], outputPadding: [1, 2] },
  "with gaps": { kernel: [1, 2], strides: [2, 3], outputPadding: [1, 0] },
  "cut past its kernel": { kernel: [2, 2], strides: [2, 2], pads: [3, 0, 0, 2] },
  "grouped and dilated": { kernel: [2, 2], groups: 2, dilations: [2, 1], strides: [1, 2] },
  "in 1D": { kernel: [4], strides: [2], pads: [1, 1] },
  "in 3D": { kernel: [2, 2, 2], strides: [2, 1, 2] },
};

export const convolution: Case[] = LAYOUTS.flatMap((layout) => [
  ...Object.entries(CONVOLUTIONS).map(([name, given]) => {
    const { kernel, ...attrs } = { groups: 1, ...windowOf(layout, given) };
    return graph(`conv ${name}, ${layout}`, [image(layout, kernel.length, 4)], (b, x) =>
      b.op("conv", [x, weights(b, imageShape(8, 4 / attrs.groups, kernel, layout)), weights(b, [8])], attrs),
    );
  }),
  ...Object.entries(TRANSPOSED).map(([name, given]) => {
    const { kernel, ...attrs } = { groups: 1, outputPadding: given.kernel.map(() => 0), ...windowOf(layout, given) };
    return graph(`conv_transpose ${name}, ${layout}`, [image(layout, kernel.length, 4)], (b, x) =>
      b.op("conv_transpose", [x, weights(b, imageShape(4, 6 / attrs.groups, kernel, layout)), weights(b, [6])], attrs),
    );
  }),
  graph(`conv_transpose twice, ${layout}`, [image(layout, 1, 2)], (b, x) => {
    const attrs = { layout, groups: 1, strides: [2], dilations: [1], pads: [0, 0], outputPadding: [0] };
    const doubled = (y) => b.op("conv_transpose", [y, weights(b, [2, 2, 2])], attrs);
    return doubled(b.tanh(doubled(x)));
  }),
  ...["float32", "float16"].map((dtype) =>
    graph(
      `conv by given ${dtype} weights, ${layout}`,
      [image(layout, 2, 2, dtype), `${dtype}[3, 2, 2, 2]`],
      (b, x, w) => {
        const { kernel: _, ...window } = windowOf(layout, { kernel: [2, 2] });
        return b.op("conv", [x, w], { ...window, groups: 1 });
      },
    ),
  ),
]);
