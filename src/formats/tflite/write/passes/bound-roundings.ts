/**
 * The QUANTIZE of `onert`, and LiteRT's own, cast to int32 before they saturate. So a float that is far outside the grid comes
 * out at the wrong end.
 *
 *   QUANTIZE(x)   →   QUANTIZE(MAXIMUM(MINIMUM(x, high), low))
 */
import { isStatic } from "../../../../graph/shape.js";
import { type Editor, subgraphPass } from "../../operators/edit.js";
import { isOneOf, type Operator, type OperatorTensor } from "../../operators/graph.js";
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

/**
 * XNNPACK saturates rightly, but leaves to LiteRT 16 bits, and an operator whose first call is empty. Only what no
 * rounding has bounded yet can be so far out.
 */
export const boundFirstRoundings = subgraphPass("bound first roundings", (editor, index) => {
  if (index > 0) return;
  const unbounded = new Set<OperatorTensor | undefined>(editor.subgraph.inputs);
  for (const operator of editor.operators) {
    if (!operator.inputs.some((x) => unbounded.has(x))) continue;
    if (!isScaling(operator)) for (const result of operator.outputs) unbounded.add(result);
    const [y] = operator.outputs;
    if (isRounding(operator) && (y.type === "INT16" || !isStatic(y.shape))) bound(editor, operator);
  }
});
