/**
 * Has an operator apply the activation that follows it, which saves a pass over the result.
 *
 *   RELU(CONV_2D(x, w, b))   →   CONV_2D(x, w, b) with the fused activation RELU
 *
 * Valid for floats, where nothing else needs the result before the activation.
 */
import { subgraphPass } from "../../operators/edit.js";
import { isOneOf, type OperatorPass } from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";

const isActivation = isOneOf("RELU", "RELU6", "RELU_N1_TO_1");

// biome-ignore format: one list
const canFuse = isOneOf(
  "ADD", "SUB", "MUL", "DIV", "FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "TRANSPOSE_CONV",
  "MAX_POOL_2D", "AVERAGE_POOL_2D",
);

export const fuseActivationsExcept = (...spared: Builtin[]): OperatorPass =>
  subgraphPass("fuse activations", (editor) => {
    for (const activation of editor.operators.filter(isActivation)) {
      const producer = editor.producer(activation.inputs[0]);
      if (!canFuse(producer) || (producer.options.fusedActivationFunction ?? "NONE") !== "NONE") continue;
      if (spared.includes(producer.name)) continue;
      const [result] = producer.outputs;
      if (result.type !== "FLOAT32" || editor.uses(result) > 1) continue;
      editor.update(producer, { options: { ...producer.options, fusedActivationFunction: activation.name } });
      editor.replace(activation, [result]);
    }
  });

export const fuseActivations = fuseActivationsExcept();
