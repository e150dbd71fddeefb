/** What a device's runtime has against the operators of a file: any file for `inspect`, and ours before it is written. */
import { type Blocker, UnsupportedError } from "../../../../graph/errors.js";
import { isStatic } from "../../../../graph/shape.js";
import {
  allOperators,
  labelOf,
  type Operator,
  type OperatorGraph,
  type OperatorPass,
  operandsOf,
} from "../../operators/graph.js";

/** Why the runtime turns the operator down or gets it wrong, if it does. */
export type Objection = (operator: Operator) => string | undefined;

export const hasDynamicSize = (operator: Operator): boolean =>
  [...operandsOf(operator), ...operator.outputs].some(({ shape }) => !isStatic(shape));

export function objectionsTo(graph: OperatorGraph, objection: Objection): Blocker[] {
  return allOperators(graph).flatMap((operator) => {
    const reason = objection(operator);
    return reason
      ? [{ op: labelOf(operator), node: operator.outputs[0]?.name.replace(/;\d+$/, "") ?? "", reason }]
      : [];
  });
}

export const requireNoObjection = (runtime: string, objection: Objection): OperatorPass => ({
  name: "require no objection",
  run(graph) {
    const blockers = objectionsTo(graph, objection);
    if (blockers.length === 0) return graph;
    throw new UnsupportedError(blockers.map((blocker) => ({ ...blocker, reason: `in ${runtime}, ${blocker.reason}` })));
  },
});
