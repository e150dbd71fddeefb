/**
 * LiteRT prepares both branches of an IF at the sizes in hand, though one may be valid only when it is taken. It stops
 * preparing at the first result whose size depends on data. So where sizes are dynamic, each branch begins with one:
 *
 *   RANGE(0, CAST(condition), 1), which nothing reads
 */
import { UNKNOWN } from "../../../../../graph/dim.js";
import { isStatic } from "../../../../../graph/shape.js";
import { passConditions } from "../../../operators/branches.js";
import type { Editor } from "../../../operators/edit.js";
import { type Operator, type OperatorPass, type OperatorTensor, operandsOf } from "../../../operators/graph.js";

const hasDynamicOperand = (operator: Operator) => operandsOf(operator).some(({ shape }) => !isStatic(shape));

function beginWithRange(branch: Editor, condition: OperatorTensor): void {
  const list = branch.atStart();
  list.op("RANGE", [list.int32(0), list.cast(condition, "INT32"), list.int32(1)], { type: "INT32", shape: [UNKNOWN] });
}

export const deferBranches: OperatorPass = {
  name: "defer branches",
  run: (graph) => passConditions(graph, hasDynamicOperand, beginWithRange),
};
