/**
 * The QUANTIZE of `onert` and TFLite Micro, and LiteRT's own, cast to int32 before they saturate. So a float that is far
 * outside the grid comes out at the wrong end.
 *
 *   QUANTIZE(x)   →   QUANTIZE(MAXIMUM(MINIMUM(x, high), low))
 */
import { isStatic } from "../../../../graph/shape.js";
import { type Editor, subgraphPass } from "../../operators/edit.js";
import { tensorsFollowing } from "../../operators/following.js";
import { isOneOf, type Operator } from "../../operators/graph.js";
import { gridOfTensor } from "../integers/kernels.js";

/** Past the ends of every grid. */
const FAR_STEPS = 2 ** 16;

function bound(editor: Editor, rounding: Operator): void {
  const [x] = rounding.inputs;
  const grid = gridOfTensor(rounding.outputs[0]);
  if (x?.type !== "FLOAT32" || !grid) return;
  editor.update(rounding, { inputs: [editor.before(rounding).bounded(x, FAR_STEPS * grid.scale)] });
}

const isRounding = isOneOf("QUANTIZE");

export const boundRoundings = subgraphPass("bound roundings", (editor) => {
  for (const rounding of editor.operators.filter(isRounding)) bound(editor, rounding);
});

const isScaling = isOneOf("QUANTIZE", "DEQUANTIZE");

/** The inputs, and what is computed from one that no rounding has bounded yet. */
const unrounded = ({ subgraph, operators }: Editor) =>
  tensorsFollowing(operators, { from: subgraph.inputs, stopsAt: isScaling });

/** XNNPACK saturates rightly, but leaves to LiteRT 16 bits, and an operator whose first call is empty. */
export const boundBuiltinRoundings = subgraphPass("bound builtin roundings", (editor, index) => {
  const raw = index === 0 ? unrounded(editor) : undefined;
  for (const rounding of editor.operators.filter(isRounding)) {
    const [y] = rounding.outputs;
    const mayBeEmpty = !isStatic(y.shape) && raw?.has(rounding.inputs[0]);
    if (y.type === "INT16" || mayBeEmpty) bound(editor, rounding);
  }
});
