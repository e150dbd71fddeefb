import type { Call } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import type { Lowering } from "../../../../passes/capabilities.js";
import { FLOAT, MAX_RANK, type OpTable } from "../table.js";
import { biasFor, dequantized, isStoredWeight, isWeight, transposedWeights } from "../weights.js";

const multipliesByWeights = ({ inputs: [x, y], attrs }: Call<"matmul">) =>
  x.dtype === "float32" && y.rank === 2 && isWeight(y) && !attrs.transposeA;

/** Runtimes pack the weights of FULLY_CONNECTED once, and those of BATCH_MATMUL on every call. */
export const matmulAsLinear: Lowering = (b, call) => {
  if (call.op !== "matmul" || !multipliesByWeights(call)) return undefined;
  const { transposeB } = call.attrs;
  const [x, weights] = call.inputs;
  return b.op("linear", [x, weights, b.zeros([weights.shape[transposeB ? 0 : 1]], x.dtype)], { transposeB });
};

export const productOps = {
  matmul: {
    dtypes: FLOAT,
    maxRank: 5,
    when: (node) => !multipliesByWeights(node),
    write: (w, { inputs, outputs, attrs }) =>
      w.op("BATCH_MATMUL", inputs, outputs[0], { adjX: attrs.transposeA, adjY: attrs.transposeB }),
  },
  linear: {
    dtypes: FLOAT,
    maxRank: MAX_RANK,
    write(w, node) {
      const [x, weights] = node.inputs;
      const bias = biasFor(w, node.inputs, node.inputs[2].shape[0]);
      const rows = transposedWeights(w, weights, node.attrs.transposeB ? [0, 1] : [1, 0]);
      const options = { keepNumDims: x.rank !== 2, fusedActivationFunction: w.activation(node) };
      return w.op("FULLY_CONNECTED", [x, rows, bias], node.outputs[0], options);
    },
  },
  dequantize: { when: isStoredWeight, write: (w, node) => dequantized(w, node, indices(node.inputs[0].rank)) },
} satisfies OpTable;
