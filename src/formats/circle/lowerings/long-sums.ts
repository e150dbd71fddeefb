/**
 * `onert` adds all the terms of a sum to one float, which loses digits once there are thousands. One axis at a time,
 * each sum is short.
 *
 *   sum(x[n, h, w, c], [1, 2])   →   sum(sum(x, [2]), [1])
 */
import type { Call } from "../../../graph/graph.js";
import { countOf } from "../../../graph/tensor.js";
import { rulePass } from "../../../passes/rewrite.js";

const MOST_TERMS = 4096;

function isLong(call: Call): call is Call<"reduce_sum" | "reduce_mean"> {
  if (call.op !== "reduce_sum" && call.op !== "reduce_mean") return false;
  const [x] = call.inputs;
  const sizes = call.attrs.axes.map((axis) => x.shape[axis]).filter((size) => typeof size === "number");
  return x.dtype === "float32" && call.attrs.axes.length > 1 && countOf(sizes) > MOST_TERMS;
}

export const splitLongSums = rulePass("split long sums", isLong, () => (b, call) => {
  if (!isLong(call)) return undefined;
  const { axes, keepDims } = call.attrs;
  const kept = axes.reduceRight((x, axis) => b.op(call.op, [x], { axes: [axis], keepDims: true }), call.inputs[0]);
  return keepDims ? kept : b.squeeze(kept, axes);
});
