import type { Lowering } from "../../../../passes/capabilities.js";
import { multipliesByWeights } from "../ops/products.js";

/** Runtimes pack the weights of FULLY_CONNECTED once, and those of BATCH_MATMUL on every call. */
export const matmulAsLinear: Lowering = (b, call) => {
  if (call.op !== "matmul" || !multipliesByWeights(call)) return undefined;
  const { transposeB } = call.attrs;
  const [x, weights] = call.inputs;
  return b.op("linear", [x, weights, b.zeros([weights.shape[transposeB ? 0 : 1]], x.dtype)], { transposeB });
};
