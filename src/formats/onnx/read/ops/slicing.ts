import * as D from "../../../../graph/dim.js";
import { ensure } from "../../../../graph/errors.js";
import { contents, type Value } from "../../../../graph/graph.js";
import { indices, isStatic, repeated, resolveAxis } from "../../../../graph/shape.js";
import { Tensor } from "../../../../graph/tensor.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { boundedStep } from "../../../../ops/recipes/operands.js";
import { END } from "../../../../ops/slicing.js";
import { missing, type OnnxNode, type Translators } from "../node.js";
import { scalarOf } from "./elementwise.js";

/** The elements of a vector of integers: numbers where they are fixed, and otherwise int64 scalars. */
export function elementsOf(b: Builder, vector: Value): (number | Value)[] {
  const flat = b.reshape(b.cast(vector, "int64"), [-1]);
  return contents(flat).map((element, i) => (typeof element === "number" ? element : b.gather(flat, i)));
}

const clamp = (bound: number | Value) => (typeof bound === "number" ? Math.max(Math.min(bound, END), -END) : bound);

/** The bounds of a backward slice, as bounds on the reversed axis, where position i has become -1 - i. */
function mirrored(b: Builder, size: Value, start: number | Value, end: number | Value): (number | Value)[] {
  const mirror = (bound: number | Value) => (typeof bound === "number" ? clamp(-1 - bound) : b.sub(-1, bound));
  // A start before the first element still takes that element, and the largest end means "all the way".
  const first = typeof start === "number" && start >= -1 ? mirror(start) : b.min(mirror(start), b.sub(size, 1));
  return [first, typeof end === "number" && Math.abs(end) === END ? END : mirror(end)];
}

function slice(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const [starts, ends] = ["starts", "ends"].map((name, i) =>
    (node.opset < 10 ? (node.ints(name) ?? missing(name)) : elementsOf(b, node.input(i + 1))).map(clamp),
  );
  const listed = node.ints("axes") ?? node.fixed(3, "the list of axes") ?? indices(starts.length);
  const axes = listed.map((axis) => resolveAxis(axis, x.rank));
  const steps = node.fixed(4, "each step") ?? repeated(1, axes.length);
  const complete = [starts, ends, steps].every(({ length }) => length === axes.length);
  ensure(complete && !steps.includes(0), "each axis needs a start, an end and a step other than 0");
  const bounds = axes.map((axis, i) =>
    steps[i] > 0 ? [starts[i], ends[i]] : mirrored(b, b.size(x, axis), starts[i], ends[i]),
  );
  const forward = b.reverse(
    x,
    axes.filter((_, i) => steps[i] < 0),
  );
  const [first, last] = [0, 1].map((side) => b.dims(bounds.map((pair) => pair[side])));
  return b.op("slice", [forward, first, last], { axes, steps: steps.map(boundedStep) });
}

export function splitInto(b: Builder, x: Value, axis: number, sizes: readonly (number | Value)[]): readonly Value[] {
  if (sizes.every((size) => typeof size === "number")) return b.split(x, axis, sizes);
  let end = b.scalar(0);
  return sizes.map((size) => {
    const start = end;
    end = b.add(start, size);
    return b.slice(x, axis, start, end);
  });
}

function split(b: Builder, node: OnnxNode): readonly Value[] {
  const { x } = node;
  const axis = node.axis(0);
  const given = node.optional(1);
  const parts = node.outputCount;
  ensure(node.int("num_outputs", parts) === parts && parts > 0, "num_outputs is not the number of outputs");
  const listed = node.ints("split") ?? (given && elementsOf(b, given));
  if (listed?.length) return splitInto(b, x, axis, listed);
  // Parts are equal, except that the last is smaller where the size does not divide.
  const each = D.ceilDiv(x.shape[axis], parts);
  const sizes = [...repeated(each, parts - 1), D.sub(x.shape[axis], D.mul(each, parts - 1))];
  return splitInto(b, x, axis, isStatic(sizes) ? sizes : elementsOf(b, b.dims(sizes)));
}

/** Pads each axis by amounts that may be negative, and then crop. */
function padOrCrop(
  b: Builder,
  x: Value,
  amounts: readonly (number | Value)[],
  fill: Value,
  mode: "constant" | "reflect" | "edge" | "wrap",
) {
  const given = b.dims(amounts);
  const cuts = b.max(b.neg(given), 0);
  const pad = (y: Value) => b.op("pad", [y, b.max(given, 0), fill], { mode });
  const crop = (y: Value) =>
    indices(x.rank).reduce((part, axis) => {
      if (D.atMost(0, contents(given)[axis]) && D.atMost(0, contents(given)[axis + x.rank])) return part;
      return b.slice(part, axis, b.gather(cuts, axis), b.sub(b.size(y, axis), b.gather(cuts, axis + x.rank)));
    }, y);
  // A cut may reach into the constant padding of the other side. The other modes repeat what the cut has left.
  return mode === "constant" ? crop(pad(x)) : pad(crop(x));
}

const zeroLike = (b: Builder, { dtype }: Value) => b.constant(Tensor.scalar(dtype, dtype === "string" ? "" : 0));

function pad(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const mode = node.choice("mode", "constant", "reflect", "edge", "wrap");
  const listed = node.opset < 11 ? (node.ints("pads") ?? missing("pads")) : elementsOf(b, node.input(1));
  const given = node.opset < 11 ? b.scalar(node.float("value", 0), x.dtype) : node.optional(2);
  const axes = node.fixed(3, "the list of axes")?.map((axis) => resolveAxis(axis, x.rank)) ?? indices(x.rank);
  ensure(listed.length === 2 * axes.length, () => `${listed.length} amounts do not suit ${axes.length} axes`);
  const amounts = [0, axes.length].flatMap((side) =>
    indices(x.rank).map((axis) => (axes.includes(axis) ? listed[side + axes.indexOf(axis)] : 0)),
  );
  return padOrCrop(b, x, amounts, given && !given.shape.includes(0) ? scalarOf(b, given) : zeroLike(b, x), mode);
}

/** An odd difference puts the extra element at the end, whether it is added or removed. */
function centerCropPad(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const sizes = elementsOf(b, node.input(1));
  const axes = node.ints("axes")?.map((axis) => resolveAxis(axis, x.rank)) ?? indices(x.rank);
  ensure(sizes.length === axes.length, () => `${sizes.length} sizes do not suit ${axes.length} axes`);
  const growth = indices(x.rank).map((axis) =>
    axes.includes(axis) ? b.sub(sizes[axes.indexOf(axis)], b.size(x, axis)) : b.scalar(0),
  );
  const before = growth.map((total) => b.div(total, 2));
  return padOrCrop(
    b,
    x,
    [...before, ...growth.map((total, axis) => b.sub(total, before[axis]))],
    zeroLike(b, x),
    "constant",
  );
}

export const slicingOps: Translators = {
  CenterCropPad: centerCropPad,
  Concat(b, node) {
    // ONNX Runtime skips an empty operand whatever its other sizes, and exporters rely on that.
    const parts = node.inputs();
    const axis = node.axis(undefined);
    const filled = parts.filter((part) => part.shape[axis] !== 0);
    return b.concat(filled.length ? filled : parts, axis);
  },
  Pad: pad,
  Slice: slice,
  Split: split,
};
