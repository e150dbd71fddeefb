import type { Editor } from "../../operators/edit.js";
import type { Operator, OperatorTensor } from "../../operators/graph.js";

/** Passes an operator's result through a copy. XNNPACK takes no copy, so it cannot see where the result came from. */
export function isolate(editor: Editor, operator: Operator): void {
  const list = editor.before(operator);
  const results = list.ops(operator.name, operator.inputs, operator.outputs, operator.options);
  editor.replace(
    operator,
    results.map((result) => list.copy(result)),
  );
}

/** The number in a constant of one element, which is what XNNPACK's rewrites look for. */
export const scalarOf = (tensor: OperatorTensor | undefined): number | undefined =>
  tensor?.data?.size === 1 ? tensor.data.numbers()[0] : undefined;
