/**
 * In many places the accelerator turns a constant down, or takes it wrongly. There it gets a tensor that is computed
 * and has the same elements: a choice between the constant and itself, by a condition that comes from an input.
 *
 *   SUB(integers, x)   →   SUB(SELECT_V2(CAST(SLICE(input)), integers, integers), x)
 */
import { repeated } from "../../../../../graph/shape.js";
import { countOf } from "../../../../../graph/tensor.js";
import { type Editor, subgraphPass } from "../../../operators/edit.js";
import type { OperatorTensor } from "../../../operators/graph.js";
import { constantTensor, int32Vector } from "../../../operators/list.js";
import { mergedShape } from "../../device/interface.js";
import { misreadsConstant } from "../kernels.js";
import { MAX_RANK } from "../ops.js";

function inFourAxes({ shape }: OperatorTensor): number[] {
  const merged = mergedShape(shape.map(Number), MAX_RANK);
  return [...repeated(1, MAX_RANK - merged.length), ...merged];
}

/** A boolean that is known only when the model runs. */
function anyCondition(editor: Editor): OperatorTensor | undefined {
  const sizeOf = (tensor: OperatorTensor) => countOf(inFourAxes(tensor));
  const [input] = editor.subgraph.inputs.toSorted((x, y) => sizeOf(x) - sizeOf(y));
  if (!input) return undefined;
  const list = editor.atStart();
  const { type } = input;
  const shape = inFourAxes(input);
  const one = repeated(1, MAX_RANK);
  const whole =
    input.shape.length === MAX_RANK ? input : list.op("RESHAPE", [input, int32Vector(shape)], { type, shape });
  const first = list.op("SLICE", [whole, int32Vector(repeated(0, MAX_RANK)), int32Vector(one)], { type, shape: one });
  return list.cast(first, "BOOL");
}

export const computeConstants = subgraphPass("compute constants", (editor) => {
  const computed = new Map<OperatorTensor, OperatorTensor>();
  let condition: OperatorTensor | undefined;
  for (const operator of editor.operators) {
    const inputs = operator.inputs.map((x, slot) => {
      if (!x?.data || !misreadsConstant(operator, slot)) return x;
      condition ??= anyCondition(editor);
      if (!condition) return x;
      if (!computed.has(x)) {
        const data = x.data.reshape(inFourAxes(x));
        const choices = [constantTensor(data), constantTensor(data)];
        computed.set(x, editor.before(operator).op("SELECT_V2", [condition, ...choices], choices[0]));
      }
      return computed.get(x);
    });
    if (inputs.some((x, slot) => x !== operator.inputs[slot])) editor.update(operator, { inputs });
  }
});
