/**
 * `onert` casts to int32 before it saturates, so a float that is far outside the grid comes out at the wrong end.
 *
 *   QUANTIZE(x)   →   QUANTIZE(MAXIMUM(MINIMUM(x, high), low))
 */
import { Tensor } from "../../../graph/tensor.js";
import { subgraphPass } from "../../tflite/operators/edit.js";
import { isOneOf } from "../../tflite/operators/graph.js";
import { constantTensor } from "../../tflite/operators/list.js";
import { gridOfTensor } from "../../tflite/write/integers/kernels.js";

/** Of MINIMUM and MAXIMUM. */
const MAX_RANK = 4;

export const boundRoundings = subgraphPass("bound roundings", (editor) => {
  for (const rounding of editor.operators.filter(isOneOf("QUANTIZE"))) {
    const [x] = rounding.inputs;
    const grid = gridOfTensor(rounding.outputs[0]);
    if (x?.type !== "FLOAT32" || !grid || x.shape.length > MAX_RANK) continue;
    const list = editor.before(rounding);
    const [high, low] = [256, -256].map((steps) => constantTensor(Tensor.scalar("float32", steps * grid.scale)));
    editor.update(rounding, { inputs: [list.op("MAXIMUM", [list.op("MINIMUM", [x, high], x), low], x)] });
  }
});
