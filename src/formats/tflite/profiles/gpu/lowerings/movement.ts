/** Selections, joins, reversals and maxima, in the forms for which the accelerator's kernels are right. */
import type { Value } from "../../../../../graph/graph.js";
import { indices, repeated } from "../../../../../graph/shape.js";
import { isUnpadded, taps } from "../../../../../ops/windows.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import { HELD } from "../../device/ops.js";
import { fillsLanes, isSpreadOrScalar, joinsManyLanes, staysAboveFloor } from "../ops.js";

/** SELECT_V2 broadcasts only its condition, and constants of one element. */
export const spreadChoices: Lowering = (b, { op, inputs: [condition, ...choices] }, { outputs: [result] }) => {
  if (op !== "select" || !HELD.includes(result.dtype)) return undefined;
  const [x, y] = choices.map((choice) =>
    isSpreadOrScalar(choice, result) ? choice : b.broadcast(choice, result.shape),
  );
  return b.select(condition, x, y);
};

/**
 * Along the channels, these kernels take the unused lanes for data, or lose values beside an infinity. With one more
 * axis behind, they work along another.
 */
export const awayFromChannels: Lowering = (b, call, { outputs: [y] }) => {
  const [x] = call.inputs;
  const column = (rows: Value) => b.reshape(rows, [-1, x.shape[x.rank - 1], 1]);
  if (call.op === "reverse" && call.attrs.axes.includes(x.rank - 1)) {
    const others = call.attrs.axes.filter((axis) => axis < x.rank - 1);
    return b.reshape(b.reverse(column(b.reverse(x, others)), [1]), y.shape);
  }
  if (call.op === "reduce_max" || call.op === "reduce_min") {
    const others = call.attrs.axes.filter((axis) => axis < x.rank - 1);
    if (others.length === call.attrs.axes.length) return undefined;
    const rows = b.op(call.op, [x], { axes: others, keepDims: true });
    return b.reshape(b.op(call.op, [column(rows)], { axes: [1], keepDims: true }), y.shape);
  }
  if (call.op !== "arg_max" || fillsLanes(x, call.attrs.axis)) return undefined;
  return b.reshape(b.op("arg_max", [column(x)], { axis: 1 }), y.shape);
};

/** Joins the channels as columns, between transposes. */
export const joinTransposed: Lowering = (b, call, { outputs: [y] }) => {
  if (call.op !== "concat" || !joinsManyLanes(call)) return undefined;
  const columns = call.inputs.map((x) => b.transpose(b.reshape(x, [-1, x.shape[x.rank - 1]]), [1, 0]));
  return b.reshape(b.transpose(b.concat(columns, 0), [1, 0]), y.shape);
};

/** Where values may lie below the number that the pool starts from: the maximum of shifted slices, axis by axis. */
export const poolBySlices: Lowering = (b, call) => {
  if (call.op !== "max_pool" || !isUnpadded(call.attrs) || call.attrs.ceil || staysAboveFloor(call)) return undefined;
  const { kernel, strides, dilations } = call.attrs;
  return indices(kernel.length).reduce((x: Value, i) => {
    const along = (sizes: readonly number[]) => repeated(1, kernel.length).with(i, sizes[i]);
    const window = { ...call.attrs, strides: along(strides), dilations: along(dilations) };
    return taps(b, x, along(kernel), window).reduce((best, tap) => b.max(best, tap));
  }, call.inputs[0]);
};
