/**
 * `onert`, XNNPACK and TFLite Micro add the terms of each channel to one float. That loses digits once there are hundreds, as in
 * the statistics of an image. One axis at a time, each sum is short.
 *
 *   MEAN(x[n, h, w, c], [1, 2])   →   MEAN(MEAN(x, [2]), [1, 2])
 */

import type { Dim } from "../../../../graph/dim.js";
import { resolveAxes } from "../../../../graph/shape.js";
import { countOf } from "../../../../graph/tensor.js";
import { MOST_TERMS } from "../../../../passes/long-sums.js";
import { subgraphPass } from "../../operators/edit.js";
import { isOneOf, type OperatorTensor } from "../../operators/graph.js";
import { int32Vector } from "../../operators/list.js";

/** What a dynamic size counts as, so that two of them are long. */
const LIKELY_SIZE = 64;

const likely = (size: Dim) => (typeof size === "number" ? size : LIKELY_SIZE);

export const splitLongSums = subgraphPass("split long sums", (editor) => {
  for (const reduction of editor.operators.filter(isOneOf("SUM", "MEAN"))) {
    const [x, listed] = reduction.inputs;
    if (x?.type !== "FLOAT32" || !listed?.data) continue;
    const axes = resolveAxes(listed.data.numbers(), x.shape.length).filter((axis) => x.shape[axis] !== 1);
    if (axes.length < 2 || countOf(axes.map((axis) => likely(x.shape[axis]))) <= MOST_TERMS) continue;
    const list = editor.before(reduction);
    const reduceAlong = (terms: OperatorTensor, axis: number) => {
      const type = { type: terms.type, shape: terms.shape.with(axis, 1) };
      return list.op(reduction.name, [terms, int32Vector([axis])], type, { keepDims: true });
    };
    editor.update(reduction, { inputs: [axes.slice(1).reduceRight(reduceAlong, x), listed] });
  }
});
