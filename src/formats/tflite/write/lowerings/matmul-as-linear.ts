import { Tensor } from "../../../../graph/tensor.js";
import type { Lowering } from "../../../../passes/capabilities.js";
import { multipliesByWeights } from "../ops/products.js";

/** Runtimes pack the weights of FULLY_CONNECTED once, and those of BATCH_MATMUL on every call. */
export const matmulAsLinear: Lowering = (b, call) => {
  if (call.op !== "matmul" || !multipliesByWeights(call)) return undefined;
  const { transposeB } = call.attrs;
  const [x, weights] = call.inputs;
  // A broadcast zero would not fold to the size of a large vocabulary.
  const bias = Tensor.generate(x.dtype, [Number(weights.shape[transposeB ? 0 : 1])], () => 0);
  return b.op("linear", [x, weights, b.constant(bias)], { transposeB });
};
