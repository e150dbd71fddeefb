import type { Call } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { FLOAT, MAX_RANK, type OpTable } from "../table.js";
import { dequantized, dynamicWeights, isStoredWeight, isWeight, transposedWeights } from "../weights.js";

export const multipliesByWeights = ({ inputs: [x, y], attrs }: Call<"matmul">) =>
  x.dtype === "float32" && y.rank === 2 && isWeight(y) && !attrs.transposeA;

export const productOps = {
  matmul: {
    dtypes: FLOAT,
    maxRank: 5,
    when: (node) => !multipliesByWeights(node),
    select: (s, { inputs, outputs, attrs }) =>
      s.op("BATCH_MATMUL", inputs, outputs[0], { adjX: attrs.transposeA, adjY: attrs.transposeB }),
  },
  linear: {
    dtypes: FLOAT,
    maxRank: MAX_RANK,
    select(s, { inputs: [x, weights, bias], outputs: [y], attrs }) {
      const perm = attrs.transposeB ? [0, 1] : [1, 0];
      const levels = dynamicWeights(s, weights, perm);
      const options = { keepNumDims: x.rank !== 2, ...(levels && { asymmetricQuantizeInputs: true }) };
      return s.op("FULLY_CONNECTED", [x, levels ?? transposedWeights(s, weights, perm), bias], y, options);
    },
  },
  dequantize: { when: isStoredWeight, select: (s, node) => dequantized(s, node, indices(node.inputs[0].rank)) },
} satisfies OpTable;
