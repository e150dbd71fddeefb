/**
 * TFLite Micro's GATHER takes no int16. Its SLICE does, and reads its start on each call, which is enough for a loop's steps.
 *
 *   GATHER(x[n, m], i)   →   SQUEEZE(SLICE(x, i · [1, 0], [1, m]))
 */
import { repeated } from "../../../../graph/shape.js";
import { subgraphPass } from "../../operators/edit.js";
import { type Operator, operandsOf } from "../../operators/graph.js";
import { int32Vector } from "../../operators/list.js";

export const takesOneRow = ({ name, options, inputs: [, index] }: Operator): boolean =>
  name === "GATHER" && !options.axis && index?.shape.length === 0;

export const sliceWideRows = subgraphPass("slice wide rows", (editor) => {
  for (const gather of editor.operators.filter(takesOneRow)) {
    const [x, index] = operandsOf(gather);
    const [y] = gather.outputs;
    if (x.type !== "INT16") continue;
    const list = editor.before(gather);
    const sizes = y.shape.map(Number);
    const start = list.op("MUL", [index, int32Vector([1, ...repeated(0, sizes.length)])], {
      type: "INT32",
      shape: [x.shape.length],
    });
    const row = list.op("SLICE", [x, start, int32Vector([1, ...sizes])], { ...y, shape: [1, ...sizes] });
    editor.replace(gather, [list.op("SQUEEZE", [row], y, { squeezeDims: [0] })]);
  }
});
