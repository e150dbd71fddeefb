/**
 * LiteRT stops preparing a subgraph at the first result whose size depends on data, and from then on takes none of its shapes
 * for fixed. These passes give it such a result:
 *
 *   RANGE(0, CAST(condition), 1), which nothing reads
 */
import * as D from "../../../../../graph/dim.js";
import { isStatic } from "../../../../../graph/shape.js";
import { passConditions } from "../../../operators/branches.js";
import { type Editor, editSubgraphs } from "../../../operators/edit.js";
import {
  allOperators,
  isOneOf,
  type Operator,
  type OperatorPass,
  type OperatorTensor,
  operandsOf,
  type Subgraph,
} from "../../../operators/graph.js";
import type { OperatorList } from "../../../operators/list.js";

const hasDynamicOperand = (operator: Operator) => operandsOf(operator).some(({ shape }) => !isStatic(shape));

function addRange(list: OperatorList, condition: OperatorTensor): void {
  const type = { type: "INT32", shape: [D.UNKNOWN] } as const;
  list.op("RANGE", [list.int32(0), list.cast(condition, "INT32"), list.int32(1)], type);
}

const beginWithRange = (branch: Editor, condition: OperatorTensor) => addRange(branch.atStart(), condition);

/** Both branches of an IF are prepared at the sizes in hand, though one may be valid only when it is taken. */
export const deferBranches: OperatorPass = {
  name: "defer branches",
  run: (graph) => passConditions(graph, hasDynamicOperand, beginWithRange),
};

const changesLength = ({ inputs, outputs }: Subgraph) =>
  inputs.some(({ shape }, i) => shape.length > 0 && inputs[i] !== outputs[i] && !D.same(shape[0], outputs[i].shape[0]));

/** WHILE does not see a carried tensor change its shape if its length goes from 0 to 1, or back, and then fails to copy it. */
export const markGrowingLoops: OperatorPass = {
  name: "mark growing loops",
  run(graph) {
    const loops = allOperators(graph).filter(isOneOf("WHILE"));
    const bodies = new Set(loops.map(({ options }) => options.bodySubgraphIndex));
    return editSubgraphs(graph, (editor, index) => {
      const { subgraph } = editor;
      if (bodies.has(index) && changesLength(subgraph)) addRange(editor.atEnd(), subgraph.inputs[0]);
    });
  },
};
