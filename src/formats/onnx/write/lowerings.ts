/** Ways around kernels that ONNX Runtime lacks or gets wrong. */
import * as D from "../../../graph/dim.js";
import { extremes } from "../../../graph/dtype.js";
import { refuse } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import { repeated } from "../../../graph/shape.js";
import type { Lowering } from "../../../passes/capabilities.js";

/** `Where` has no kernel for uint64, whose bits an int64 holds just as well. */
export const selectAsSigned: Lowering = (b, { op, inputs: [condition, x, y] }) => {
  if (op !== "select" || x.dtype !== "uint64") return undefined;
  return b.cast(b.select(condition, b.cast(x, "int64"), b.cast(y, "int64")), "uint64");
};

/** `Gather` copies only the first string of each row, so strings are gathered one by one. */
export const gatherSingleStrings: Lowering = (b, call) => {
  if (call.op !== "gather" || call.inputs[0].dtype !== "string") return undefined;
  const [x, positions] = call.inputs;
  const offsets = b.reshape(b.range(b.count(x.shape)), x.shape);
  return b.gather(b.reshape(x, [-1]), b.op("gather", [offsets, positions], call.attrs));
};

/** Whether the elements are sizes or small constants, which the vector code for int64 orders rightly. */
export const fitsInt32 = (x: Value): boolean =>
  x.constant?.numbers().every((n) => n === (n | 0)) ?? !!x.symbolic?.every(D.isKnown);

/** `ReduceMax` and `ReduceMin` misorder int64 values that differ in bit 31, and `TopK` does not. */
export const extremeByTopK: Lowering = (b, call) => {
  if ((call.op !== "reduce_max" && call.op !== "reduce_min") || call.inputs[0].dtype !== "int64") return undefined;
  const { axes, keepDims } = call.attrs;
  const largest = call.op === "reduce_max";
  const kept = axes.reduce((x: Value, axis) => {
    const none = repeated(0, x.rank);
    const filled = D.atMost(1, x.shape[axis])
      ? x
      : b.pad(x, none, none.with(axis, 1), extremes("int64")[Number(!largest)]);
    return b.op("top_k", [filled, b.scalar(1)], { axis, largest });
  }, call.inputs[0]);
  return keepDims ? kept : b.squeeze(kept, axes);
};

export const refuseNewRandom: Lowering = (_, { op }, __, { ops }) => {
  if ((op !== "random_uniform" && op !== "random_normal") || ops[op]) return undefined;
  return refuse("ONNX Runtime has no random ops past opset 21", "Convert with --opset 21");
};
