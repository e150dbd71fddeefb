/** TensorFlow's functions that slice by position, make masks and apply them. */

import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, resolveAxes, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { asIndices, fill, truePositions } from "../../../../ops/recipes/arrays.js";
import { bandPart } from "../../../../ops/recipes/diagonals.js";
import { sizedSlice, stridedSlice } from "../../../../ops/recipes/strided-slice.js";
import { type Call, widened } from "../call.js";
import { type Operation, operation } from "./table.js";

/** The mask's axes, from `axis` on, become one, which holds the entries where it is true. */
export function masked(b: Builder, x: Value, mask: Value, axis: number): Value {
  ensure(mask.rank > 0 && axis + mask.rank <= x.rank, "the mask does not suit the tensor");
  const covered = x.shape.slice(axis, axis + mask.rank);
  const merged = b.reshape(x, [...x.shape.slice(0, axis), b.count(covered), ...x.shape.slice(axis + mask.rank)]);
  return b.gather(merged, truePositions(b, b.reshape(mask, [-1])), axis);
}

function sequenceMask(call: Call): Value {
  const { b } = call;
  const lengths = call.operand("lengths", "int64");
  const longest = () => b.max(b.reduce("max", lengths, indices(lengths.rank)), 0);
  const steps = b.range(call.has("maxlen") ? call.operand("maxlen", "int64") : longest());
  return b.cast(b.less(steps, b.unsqueeze(lengths, [-1])), widened(call.dtype("dtype", "bool")));
}

function sliceWithStrides(call: Call): Value {
  const { b } = call;
  const [begin, end] = ["begin", "end"].map((key) => call.operand(key, "int64"));
  const strides = call.has("strides") ? call.operand("strides", "int64") : b.full(begin.shape, 1, "int64");
  const mask = (name: string) => call.int(`${name}_mask`, 0);
  return stridedSlice(b, call.operand("x"), [begin, end, strides], {
    beginMask: mask("begin"),
    endMask: mask("end"),
    ellipsisMask: mask("ellipsis"),
    newAxisMask: mask("new_axis"),
    shrinkAxisMask: mask("shrink_axis"),
  });
}

const filled = (name: string, value: number) =>
  operation(name, "shape", (call) =>
    fill(call.b, call.operand("shape", "int64"), call.b.scalar(value, widened(call.dtype("dtype", "float32")))),
  );

export const maskOperations: readonly Operation[] = [
  operation("tf.slice", "x", (call) =>
    sizedSlice(call.b, call.operand("x"), call.operand("begin", "int64"), call.operand("size", "int64")),
  ),
  operation("tf.strided_slice", "x", sliceWithStrides),
  operation("tf.gather_nd", "x", (call) => {
    if (call.text("bad_indices_policy", "") === "IGNORE") refuse("indices outside the tensor cannot be ignored");
    const operands = [call.operand("x"), asIndices(call.b, call.operand("indices"))];
    return call.b.op("gather_nd", operands, { batchDims: call.int("batch_dims", 0), negative: false });
  }),
  operation("tf.boolean_mask", "x", (call) => {
    const x = call.operand("x");
    return masked(call.b, x, call.operand("mask", "bool"), resolveAxis(call.int("axis", 0), x.rank));
  }),
  operation("tf.sequence_mask", "lengths", sequenceMask),
  operation("tf.linalg.band_part", "x", (call) =>
    bandPart(call.b, call.operand("x"), call.operand("num_lower", "int64"), call.operand("num_upper", "int64")),
  ),
  operation("tf.math.count_nonzero", "x", (call) => {
    const { b } = call;
    const x = call.operand("x");
    if (x.dtype === "string") refuse("texts are not counted");
    const axes = resolveAxes(call.ints("axis", indices(x.rank)), x.rank);
    const counts = b.sum(b.cast(b.cast(x, "bool"), "int64"), axes, call.flag("keepdims"));
    return b.cast(counts, widened(call.dtype("dtype", "int64")));
  }),
  operation("tf.fill", "dims", (call) => fill(call.b, call.operand("dims", "int64"), call.operand("value"))),
  filled("tf.ones", 1),
  filled("tf.zeros", 0),
  operation("tf.size", "x", (call) =>
    call.b.cast(call.b.count(call.operand("x").shape), call.dtype("out_type", "int32")),
  ),
];
