/**
 * ONNX Runtime adds all terms of a sum to a few floats, which is off by up to 3e-4 for an image of 512 × 512. One axis at a
 * time, each sum is short.
 *
 *     mean(x, [2, 3])   →   mean(mean(x, [3]), [2, 3])
 */

import type { Call, Value } from "../../../graph/graph.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { byAxes, isFloatSum, MOST_TERMS, type Sum, spansAxes } from "../../../passes/long-sums.js";
import { rulePass } from "../../../passes/rewrite.js";
import { isGlobalPool } from "./reductions.js";

const isLongSum = (call: Call): call is Sum => isFloatSum(call) && spansAxes(call, MOST_TERMS);

/** The means of an image's rows, by a pool, which lets ONNX Runtime stay in the blocked layout of its convolutions. */
function pooledRows(b: Builder, x: Value): Value {
  const window = { layout: "channels_first", strides: [1, 1], dilations: [1, 1], pads: [0, 0, 0, 0] } as const;
  return b.op("average_pool", [x], { ...window, kernel: [1, Number(x.shape[3])], ceil: false, includePad: false });
}

export const splitLongSums = rulePass("split long sums", isLongSum, () => (b, call) => {
  if (!isLongSum(call)) return undefined;
  const [x] = call.inputs;
  const isImage = call.op === "reduce_mean" && isGlobalPool(call) && typeof x.shape[3] === "number";
  return isImage ? b.op(call.op, [pooledRows(b, x)], call.attrs) : byAxes(b, call);
});
