/**
 * XNNPACK reduces 8 bits in a scratch buffer, whose size it sets only in a call in which some tensor grows past what it had.
 * If the result was small in that call, a later and larger one writes past the buffer. LiteRT's own kernel runs where that
 * can happen, since XNNPACK takes no matrix of axes.
 *
 *   MEAN(x[n, h, w, c], [1, 2])   →   MEAN(x, [[1, 2]])
 */
import { isStatic } from "../../../../../graph/shape.js";
import { Tensor } from "../../../../../graph/tensor.js";
import { subgraphPass } from "../../../operators/edit.js";
import { operandsOf } from "../../../operators/graph.js";
import { constantTensor } from "../../../operators/list.js";
import { hasIndependentSizes } from "../late-sizes.js";
import { isReduction } from "../partitions.js";

export const isolateReductions = subgraphPass("isolate reductions", (editor) => {
  if (!hasIndependentSizes(editor.subgraph)) return;
  for (const reduction of editor.operators.filter(isReduction)) {
    const [x, { data }] = operandsOf(reduction);
    const hasEightBits = x.type === "INT8" || x.type === "UINT8";
    if (!hasEightBits || !data || isStatic(reduction.outputs[0].shape)) continue;
    editor.update(reduction, { inputs: [x, constantTensor(Tensor.of("int32", [1, data.size], data.numbers()))] });
  }
});
