/** Ops of fixed sizes as several smaller ones, for targets that lack the whole. */
import type { OpName, Value } from "../../graph/graph.js";
import { indices, isStatic } from "../../graph/shape.js";
import { countOf } from "../../graph/tensor.js";
import type { Builder, PlainOp } from "../../ops/builder/builder.js";
import type { Lowering } from "../capabilities.js";
import { computableDType } from "./small-integers.js";

/** concat(a, b, c, d, e)   →   concat(concat(a, b, c), concat(d, e)), where `most` is 3. */
export const joinInGroups =
  (most: number): Lowering =>
  (b, call) => {
    if (call.op !== "concat" || call.inputs.length <= most) return undefined;
    let parts = call.inputs;
    while (parts.length > 1) {
      const groups = indices(Math.ceil(parts.length / most)).map((i) => parts.slice(i * most, (i + 1) * most));
      parts = groups.map((group) => b.concat(group, call.attrs.axis));
    }
    return parts;
  };

const COMBINING: { readonly [K in OpName]?: PlainOp } = {
  reduce_sum: "add",
  reduce_prod: "mul",
  reduce_max: "max",
  reduce_min: "min",
};

function byHalves(b: Builder, x: Value, axis: number, combine: PlainOp): Value {
  const size = Number(x.shape[axis]);
  if (size === 1) return x;
  const half = Math.floor(size / 2);
  const pairs = b.op(combine, [b.slice(x, axis, 0, half), b.slice(x, axis, half, 2 * half)]);
  const result = byHalves(b, pairs, axis, combine);
  return size % 2 === 0 ? result : b.op(combine, [result, b.slice(x, axis, size - 1, size)]);
}

/** reduce_sum(x[4])   →   y[0] + y[1], with y = x[:2] + x[2:] */
export const reduceByHalves: Lowering = (b, call, node, { ops }) => {
  const combine = COMBINING[call.op];
  const [x] = call.inputs;
  if (!combine || !("axes" in call.attrs) || !isStatic(x.shape) || x.shape.includes(0)) return undefined;
  const wide = computableDType(x.dtype);
  if (ops[call.op]?.dtypes?.includes(wide)) return undefined;
  const reduced = call.attrs.axes.reduce((y: Value, axis) => byHalves(b, y, axis, combine), b.cast(x, wide));
  return b.cast(b.reshape(reduced, node.outputs[0].shape), x.dtype);
};

/** tile(x[a, b], [1, 3])   →   reshape(broadcast(x[a, 1, b], [a, 3, b]), [a, 3·b]) */
export const tileByBroadcast: Lowering = (b, { op, inputs: [x, repeats] }) => {
  if (op !== "tile" || !repeats.constant || !isStatic(x.shape)) return undefined;
  return repeats.constant.numbers().reduce((y: Value, count, axis) => {
    const sizes = y.shape.map(Number);
    const [before, after] = [sizes.slice(0, axis), sizes.slice(axis)].map(countOf);
    const copies = b.broadcast(b.reshape(y, [before, 1, after]), [before, count, after]);
    return b.reshape(copies, sizes.with(axis, count * sizes[axis]));
  }, x);
};
