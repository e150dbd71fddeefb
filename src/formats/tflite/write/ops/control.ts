import { type Node, Value } from "../../../../graph/graph.js";
import type { Selector } from "../selector.js";
import type { OpTable } from "../table.js";

/** WHILE carries all its operands, so the condition is one more of them, and the body passes on those it only reads. */
function loop(s: Selector, { inputs, attrs: { body, carried } }: Node<"while">): Value[] {
  const condition = new Value({ dtype: "bool", shape: [] });
  const parameters = [condition, ...body.inputs];
  const results = [...body.outputs, ...body.inputs.slice(carried)];
  const condSubgraphIndex = s.subgraph("condition", body.part(parameters, [condition]));
  const bodySubgraphIndex = s.subgraph("body", body.part(parameters, results));
  return s.ops("WHILE", inputs, parameters, { condSubgraphIndex, bodySubgraphIndex }).slice(1, 1 + carried);
}

function branch(s: Selector, { inputs, outputs, attrs }: Node<"if">): Value[] {
  const thenSubgraphIndex = s.subgraph("then", attrs.then);
  const elseSubgraphIndex = s.subgraph("else", attrs.else);
  return s.ops("IF", inputs, outputs, { thenSubgraphIndex, elseSubgraphIndex });
}

export const controlOps = {
  if: { select: branch },
  while: { when: ({ outputs, attrs }) => outputs.length === attrs.carried, select: loop },
} satisfies OpTable;
