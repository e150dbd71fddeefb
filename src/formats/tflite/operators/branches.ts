import { type Editor, editSubgraphs } from "./edit.js";
import {
  allOperators,
  calledSubgraphs,
  isOneOf,
  type Operator,
  type OperatorGraph,
  type OperatorTensor,
} from "./graph.js";

/** Hands the condition of each `chosen` IF to its branches as their last input, which `use` may then read. */
export function passConditions(
  graph: OperatorGraph,
  chosen: (operator: Operator<"IF">) => boolean,
  use?: (branch: Editor, condition: OperatorTensor) => void,
): OperatorGraph {
  const callers = new Set<Operator>(allOperators(graph).filter(isOneOf("IF")).filter(chosen));
  const branches = new Set([...callers].flatMap(calledSubgraphs));
  return editSubgraphs(graph, (editor, index) => {
    for (const caller of editor.operators.filter((operator) => callers.has(operator))) {
      editor.update(caller, { inputs: [...caller.inputs, caller.inputs[0]] });
    }
    if (!branches.has(index)) return;
    const condition: OperatorTensor = { name: "parameter", type: "BOOL", shape: [] };
    editor.addInput(condition);
    use?.(editor, condition);
  });
}
