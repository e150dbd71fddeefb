/**
 * Has an operator apply the activation that follows it, which saves a pass over the result.
 *
 *   RELU(CONV_2D(x, w, b))   →   CONV_2D(x, w, b) with the fused activation RELU
 *
 * Valid for floats, where nothing else needs the result before the activation.
 */
import { type Editor, subgraphPass } from "../../operators/edit.js";
import { isOneOf, type Operator, type OperatorPass } from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";

const isActivation = isOneOf("RELU", "RELU6", "RELU_N1_TO_1");

// biome-ignore format: one list
const canFuse = isOneOf(
  "ADD", "SUB", "MUL", "DIV", "FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "TRANSPOSE_CONV",
  "MAX_POOL_2D", "AVERAGE_POOL_2D",
);

/** The activation that alone reads an operator's result, if the operator can apply it. */
export function activationAfter(editor: Editor, operator: Operator) {
  if (!canFuse(operator) || (operator.options.fusedActivationFunction ?? "NONE") !== "NONE") return undefined;
  const [result] = operator.outputs;
  const [reader] = editor.readers(result);
  return result.type === "FLOAT32" && editor.uses(result) === 1 && isActivation(reader) ? reader : undefined;
}

export const fuseActivationsExcept = (...spared: Builtin[]): OperatorPass =>
  subgraphPass("fuse activations", (editor) => {
    for (const operator of editor.operators.filter(canFuse)) {
      const activation = activationAfter(editor, operator);
      if (!activation || spared.includes(operator.name)) continue;
      editor.update(operator, { options: { ...operator.options, fusedActivationFunction: activation.name } });
      editor.replace(activation, operator.outputs);
    }
  });

export const fuseActivations = fuseActivationsExcept();
