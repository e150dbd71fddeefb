/** Convolution, pooling, normalisation and resampling. */
import * as D from "../../../graph/dim.js";
import type { Node } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { kernelOf } from "../../../ops/convolution.js";
import type { Pool } from "../../../ops/pooling.js";
import { extentOf, type Layout, type Window } from "../../../ops/windows.js";
import { direct, REAL, SINGLE, since } from "./entries.js";
import type { Attributes, Entry, GraphWriter, Table } from "./graph-writer.js";

const channelsFirst = ({ attrs }: { attrs: { layout: Layout } }) => attrs.layout === "channels_first";
const isDilated = ({ dilations }: Window) => dilations.some((dilation) => dilation > 1);

/** ONNX Runtime pads by itself only a kernel that is not dilated, and that leaves no gaps. */
function canSlide(kernel: readonly number[], window: Window): boolean {
  const automatic = !isDilated(window) && kernel.every((size, i) => size >= window.strides[i]);
  return window.layout === "channels_first" && (window.pads !== "same" || automatic);
}

function windowAttributes(kernel: readonly number[], window: Window): Attributes {
  const { strides, dilations, pads } = window;
  const padding = pads === "same" ? { auto_pad: "SAME_UPPER" } : { pads };
  return { kernel_shape: kernel, strides, dilations: isDilated(window) ? dilations : undefined, ...padding };
}

/** With `ceil`, opsets disagree on a last window that starts in the padding, so there must not be one. */
function canPool(pool: Pool): boolean {
  const { kernel, strides, dilations, pads, ceil } = pool;
  if (!canSlide(kernel, pool) || kernel.length > 3) return false;
  if (pads === "same") return true;
  const starts = kernel.every((size, i) => strides[i] + pads[i + kernel.length] <= extentOf(size, dilations[i]));
  return pads.every((amount, i) => amount < kernel[i % kernel.length]) && (!ceil || starts);
}

const poolAttributes = (pool: Pool): Attributes => ({
  ...windowAttributes(pool.kernel, pool),
  ceil_mode: pool.ceil && pool.pads !== "same",
});

/** The factor for each axis, if ONNX's floor(size · factor) is sure to give the new sizes. */
function scalesOf({ inputs: [x], outputs: [y], attrs }: Node<"resize">): number[] | undefined {
  const scales = x.shape.map((size, axis) => {
    const given = attrs.scales?.[attrs.axes.indexOf(axis)];
    const wanted = y.shape[axis];
    if (given === undefined) return D.same(size, wanted) ? 1 : D.exactDiv(wanted, size);
    const fixed = typeof size === "number" ? Math.floor(Math.fround(size * Math.fround(given))) : undefined;
    return fixed === wanted || (given === 0.5 && D.same(D.floorDiv(size, 2), wanted)) ? given : undefined;
  });
  return scales.every((scale) => typeof scale === "number") ? scales : undefined;
}

function canResize(node: Node<"resize">, opset: number): boolean {
  const { axes, mode, coordinates, rounding, scales } = node.attrs;
  if (scales && !scalesOf(node)) return false;
  if (coordinates === "half_pixel_symmetric" && opset < 19) return false;
  if (coordinates === "tf_half_pixel_for_nn" && (mode !== "nearest" || rounding !== "floor")) return false;
  const { rank } = node.inputs[0];
  const spatial = axes.every((axis) => axis >= 2);
  return mode === "nearest" || (spatial && (rank === 4 || (mode === "linear" && rank <= 5)));
}

function resize(w: GraphWriter, node: Node<"resize">): void {
  const { inputs, outputs, attrs } = node;
  const [x] = inputs;
  const scales = scalesOf(node);
  const sizes = scales
    ? undefined
    : w.build(inputs, (b, image, wanted) =>
        b.dims(
          indices(x.rank).map((axis) =>
            attrs.axes.includes(axis) ? b.gather(wanted, attrs.axes.indexOf(axis)) : image.shape[axis],
          ),
        ),
      );
  // Before opset 13, an operand that is not used is empty, not absent.
  const unused = w.opset < 13 ? Tensor.of("float32", [0], []) : undefined;
  // floor((i + ½)/s) is (i + ½)/s - ½, rounded with ties up.
  const centred = attrs.coordinates === "tf_half_pixel_for_nn";
  const rounding = centred ? "round_prefer_ceil" : attrs.rounding;
  w.emit("Resize", [x, unused, scales ? Tensor.of("float32", [x.rank], scales) : unused, sizes], outputs, {
    mode: attrs.mode,
    coordinate_transformation_mode: centred ? "half_pixel" : attrs.coordinates,
    nearest_mode: attrs.mode === "nearest" ? rounding : undefined,
    ...(attrs.mode === "cubic" && {
      cubic_coeff_a: { float: attrs.cubicA ?? -0.75 },
      exclude_outside: attrs.excludeOutside,
    }),
  });
}

function blocks<K extends "depth_to_space" | "space_to_depth">(type: string): Entry<K> {
  return { ...direct<K>(type, REAL, ({ block }) => ({ blocksize: block })), when: channelsFirst };
}

export function imageOps(opset: number): Table {
  return {
    conv: {
      dtypes: SINGLE,
      when: ({ inputs, attrs }) => canSlide(kernelOf(inputs[1], attrs.layout), attrs),
      write: (w, { inputs, outputs, attrs }) =>
        w.emit("Conv", inputs, outputs, {
          ...windowAttributes(kernelOf(inputs[1], attrs.layout), attrs),
          group: attrs.groups,
        }),
    },
    conv_transpose: {
      dtypes: SINGLE,
      when: (node) =>
        channelsFirst(node) && node.attrs.outputPadding.every((extra, i) => extra < node.attrs.strides[i]),
      write(w, { inputs, outputs, attrs }) {
        const window = windowAttributes(kernelOf(inputs[1], attrs.layout), attrs);
        w.emit("ConvTranspose", inputs, outputs, {
          ...window,
          group: attrs.groups,
          output_padding: attrs.outputPadding,
        });
      },
    },
    max_pool: {
      ...direct("MaxPool", opset >= 12 ? [...REAL, "int8", "uint8"] : REAL, poolAttributes),
      when: ({ attrs }) => canPool(attrs),
    },
    average_pool: {
      ...direct("AveragePool", SINGLE, (pool) => ({ ...poolAttributes(pool), count_include_pad: pool.includePad })),
      // Between two roundings, ONNX Runtime takes a kernel that does not load with dilations.
      when: ({ attrs }) => canPool(attrs) && !(attrs.ceil && attrs.includePad) && !isDilated(attrs),
    },

    layer_norm: since(
      17,
      opset,
      direct<"layer_norm">("LayerNormalization", REAL, ({ axis, epsilon }) => ({ axis, epsilon: { float: epsilon } })),
    ),
    rms_norm: since(23, opset, {
      ...direct<"rms_norm">("RMSNormalization", SINGLE, ({ axes, epsilon }) => ({
        axis: axes[0],
        epsilon: { float: epsilon },
      })),
      when: ({ inputs: [x], attrs: { axes } }) => axes[0] + axes.length === x.rank,
    }),
    instance_norm: {
      ...direct("InstanceNormalization", SINGLE, ({ epsilon }) => ({ epsilon: { float: epsilon } })),
      when: channelsFirst,
    },

    resize: { dtypes: [...SINGLE, "int8", "uint8", "int32"], when: (node) => canResize(node, opset), write: resize },
    depth_to_space: blocks("DepthToSpace"),
    space_to_depth: blocks("SpaceToDepth"),
  };
}
