/**
 * luci imports no branch that takes nothing, so such branches take the condition.
 *
 *   IF(c)   →   IF(c, c)
 */
import { passConditions } from "../../tflite/operators/branches.js";
import type { OperatorPass } from "../../tflite/operators/graph.js";

export const feedBranches: OperatorPass = {
  name: "feed branches",
  run: (graph) => passConditions(graph, ({ inputs }) => inputs.length === 1),
};
