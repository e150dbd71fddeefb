/**
 * Sets each operator's version, which tells an older runtime that it lacks a feature, so that it refuses the file and
 * does not ignore an option. It is raised for every option that changes results, and where version 1 was never registered.
 *
 *   FULLY_CONNECTED that keeps its operand's axes   →   version 5
 */
import { subgraphPass } from "../../operators/edit.js";
import type { Operator } from "../../operators/graph.js";

function versionOf({ name, inputs: [x, weights], options }: Operator): number {
  switch (name) {
    case "BROADCAST_TO":
      return 2;
    case "CONV_2D": {
      const isGrouped = x?.shape[3] !== weights?.shape[3];
      return isGrouped ? 6 : 1;
    }
    case "DEPTHWISE_CONV_2D":
      return (options.dilationHFactor ?? 1) === 1 && (options.dilationWFactor ?? 1) === 1 ? 1 : 2;
    case "DEQUANTIZE":
      return x?.type === "FLOAT16" ? 3 : 5;
    case "FULLY_CONNECTED":
      return options.keepNumDims ? 5 : 1;
    case "RESIZE_BILINEAR":
    case "RESIZE_NEAREST_NEIGHBOR":
      return options.halfPixelCenters || options.alignCorners ? 3 : 1;
    case "TRANSPOSE_CONV":
      return (options.fusedActivationFunction ?? "NONE") === "NONE" ? 3 : 4;
    default:
      return 1;
  }
}

export const setVersions = subgraphPass("set versions", (editor) => {
  for (const operator of editor.operators) {
    const version = versionOf(operator);
    if (version !== operator.version) editor.update(operator, { version });
  }
});
