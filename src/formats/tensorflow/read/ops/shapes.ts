import * as D from "../../../../graph/dim.js";
import { ensure } from "../../../../graph/errors.js";
import { contents, type Value } from "../../../../graph/graph.js";
import { indices, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { inferTypes } from "../../../../ops/infer.js";
import * as arrays from "../../../../ops/recipes/arrays.js";
import { asSizes, eachSize, fixedAxes, fixedAxis, fixedNumbers } from "../../../../ops/recipes/operands.js";
import { sizedSlice, stridedSlice } from "../../../../ops/recipes/strided-slice.js";
import { heedsEmpty } from "../../../reading/empties.js";
import type { Attributes } from "../attributes.js";
import { alike, type OpNode, type OpTable } from "./table.js";

const masksOf = (attrs: Attributes) => ({
  beginMask: attrs.int("begin_mask", 0),
  endMask: attrs.int("end_mask", 0),
  ellipsisMask: attrs.int("ellipsis_mask", 0),
  newAxisMask: attrs.int("new_axis_mask", 0),
  shrinkAxisMask: attrs.int("shrink_axis_mask", 0),
});

const shapeOf = ({ b, attrs }: OpNode, x: Value) => b.cast(b.shape(x), attrs.dtype("out_type", "int32"));

function concat(b: Builder, parts: readonly Value[], axis: Value): Value {
  ensure(parts.length > 0, "there is nothing to join");
  return b.concat(parts, fixedAxis(axis, parts[0].rank));
}

/** Whether a -1 may stand beside a size of 0, and stands for more than a fixed size. */
function mayOpenBesideZero(node: OpNode, x: Value, shape: Value): boolean {
  if (x.shape.every((size) => D.atMost(1, size))) return false;
  const sizes = contents(shape);
  if (sizes.filter((size) => size === -1 || !D.isKnown(size)).length > 1) return true;
  const open = sizes.indexOf(-1);
  if (open < 0) return false;
  if (sizes.includes(0)) return true;
  if (sizes.every((size) => size === -1 || D.atMost(1, size))) return false;
  const [result] = inferTypes({ op: "reshape", inputs: [x, shape], attrs: {} });
  return typeof result.shape[open] !== "number" && heedsEmpty(node.options.allowEmpty, node);
}

/** Beside a size of 0, TensorFlow works out a -1 from the sizes that are not 0. */
function reshape(node: OpNode, x: Value, shape: Value): Value {
  const { b } = node;
  if (!mayOpenBesideZero(node, x, shape)) return b.reshape(x, shape);
  const ofOthers = (sizes: Value) => b.reduce("prod", b.max(sizes, 1), [0]);
  const count = b.select(b.reduce("any", b.equal(shape, 0), [0]), ofOthers(b.shape(x)), b.count(x.shape));
  return b.reshape(x, b.select(b.equal(shape, -1), b.div(count, ofOthers(shape)), shape));
}

function roll(b: Builder, x: Value, axis: number, shift: Value): Value {
  const size = b.size(x, axis);
  const cut = b.sub(size, b.op("mod", [shift, b.max(size, 1)]));
  return b.reshape(b.concat([b.slice(x, axis, cut), b.slice(x, axis, 0, cut)], axis), x.shape);
}

/** The updates take the place of the elements that the slice reads. */
function updateSlice({ b, attrs }: OpNode, x: Value, bounds: readonly Value[], updates: Value): Value {
  const offsets = stridedSlice(b, b.reshape(b.range(D.product(x.shape)), x.shape), bounds, masksOf(attrs));
  const operands = [
    b.reshape(x, [-1]),
    b.reshape(offsets, [-1, 1]),
    b.reshape(b.broadcast(updates, offsets.shape), [-1]),
  ];
  return b.reshape(b.op("scatter_nd", operands, { reduction: "replace", negative: false }), x.shape);
}

export const shapeOps: OpTable = {
  Shape: shapeOf,
  ShapeN: (node, ...tensors) => tensors.map((x) => shapeOf(node, x)),
  Size: ({ b, attrs }, x) => b.cast(b.count(x.shape), attrs.dtype("out_type", "int32")),
  Rank: ({ b }, x) => b.scalar(x.rank, "int32"),
  BroadcastArgs: ({ b }, first, second) => arrays.broadcastSizes(b, first, second),

  Reshape: (node, x, shape) => reshape(node, x, asSizes(node.b, shape)),
  ExpandDims: ({ b }, x, axis) => b.unsqueeze(x, [fixedAxis(axis, x.rank + 1)]),
  Squeeze: ({ b, attrs }, x) => arrays.squeeze(b, x, attrs.ints("squeeze_dims", [])),
  ...alike(["Transpose", "ConjugateTranspose"], ({ b }, x, perm) => arrays.transpose(b, x, perm)),
  Concat: ({ b }, axis, ...parts) => concat(b, parts, axis),
  ConcatV2: ({ b }, first, ...rest) => concat(b, [first, ...rest].slice(0, -1), rest.at(-1) ?? first),
  Pack: ({ b, attrs }, ...parts) => b.stack(parts, attrs.int("axis", 0)),
  Unpack: ({ b, attrs }, x) => arrays.unstack(b, x, attrs.int("axis", 0), attrs.int("num")),
  Split: ({ b, attrs }, axis, x) => arrays.splitEvenly(b, x, fixedAxis(axis, x.rank), attrs.int("num_split")),
  SplitV: ({ b }, x, sizes, axis) => arrays.splitBySizes(b, x, fixedAxis(axis, x.rank), sizes),
  Slice: ({ b }, x, begin, size) => sizedSlice(b, x, begin, size),
  StridedSlice: ({ b, attrs }, x, begin, end, strides) => stridedSlice(b, x, [begin, end, strides], masksOf(attrs)),
  TensorStridedSliceUpdate: (node, x, begin, end, strides, updates) =>
    updateSlice(node, x, [begin, end, strides], updates),
  Tile: ({ b }, x, repeats) => b.tile(x, asSizes(b, repeats)),
  BroadcastTo: ({ b }, x, shape) => b.broadcast(x, asSizes(b, shape)),
  Pad: ({ b }, x, paddings) => arrays.pad(b, x, paddings, "constant"),
  PadV2: ({ b }, x, paddings, fill) => arrays.pad(b, x, paddings, "constant", fill),
  MirrorPad: ({ b, attrs }, x, paddings) =>
    arrays.pad(b, x, paddings, attrs.choice("mode", "REFLECT", "SYMMETRIC") === "REFLECT" ? "reflect" : "symmetric"),
  Reverse({ b }, x, flags) {
    const turned = fixedNumbers(flags, "the list of axes");
    return b.reverse(
      x,
      indices(x.rank).filter((axis) => turned[axis]),
    );
  },
  ReverseV2: ({ b }, x, axes) => b.reverse(x, fixedAxes(axes, x.rank)),
  ReverseSequence: ({ b, attrs }, x, lengths) =>
    b.op("reverse_sequence", [x, lengths], { batchAxis: attrs.int("batch_dim", 0), timeAxis: attrs.int("seq_dim") }),
  Roll({ b }, x, shifts, along) {
    const axes = fixedNumbers(along, "the list of axes");
    return eachSize(b, shifts, axes.length).reduce((y, shift, i) => roll(b, y, resolveAxis(axes[i], x.rank), shift), x);
  },

  Fill: ({ b }, shape, value) => arrays.fill(b, shape, value),
  Empty: ({ b, attrs }, shape) => b.zeros(asSizes(b, shape), attrs.dtype("dtype")),
  Range: ({ b }, start, limit, step) =>
    b.op(
      "range",
      [start, limit, step].map((bound) => b.reshape(bound, [])),
    ),
  LinSpace({ b }, start, stop, count) {
    const step = b.div(b.sub(stop, start), b.cast(b.max(b.sub(count, 1), 1), start.dtype));
    return b.add(b.mul(b.cast(b.range(b.dim(count)), start.dtype), step), start);
  },
};
