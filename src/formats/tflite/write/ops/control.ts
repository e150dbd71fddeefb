import { Graph, type Node, Value } from "../../../../graph/graph.js";
import type { SubgraphWriter } from "../subgraph.js";
import type { OpTable } from "../table.js";

/** WHILE carries all its operands, so the condition is one more of them, and the body passes on those it only reads. */
function loop(w: SubgraphWriter, { inputs, attrs: { body, carried } }: Node<"while">): Value[] {
  const parameters = [new Value({ dtype: "bool", shape: [] }), ...body.inputs];
  const test = new Graph(parameters, [], [parameters[0]], body.symbolCount);
  const step = new Graph(parameters, body.nodes, [...body.outputs, ...body.inputs.slice(carried)], body.symbolCount);
  const condSubgraphIndex = w.file.subgraph("condition", (region) => region.body(test));
  const bodySubgraphIndex = w.file.subgraph("body", (region) => region.body(step));
  return w.ops("WHILE", inputs, parameters, { condSubgraphIndex, bodySubgraphIndex }).slice(1, 1 + carried);
}

function branch(w: SubgraphWriter, { inputs, outputs, attrs }: Node<"if">): Value[] {
  // Circle's importer wants branches to take something, so those that need nothing take the condition.
  const spare = inputs.length === 1 ? [new Value({ dtype: "bool", shape: [] })] : [];
  const [thenSubgraphIndex, elseSubgraphIndex] = (["then", "else"] as const).map((role) => {
    const { inputs: parameters, nodes, outputs: results, symbolCount } = attrs[role];
    return w.file.subgraph(role, (region) =>
      region.region(new Graph([...parameters, ...spare], nodes, results, symbolCount)),
    );
  });
  return w.ops("IF", [...inputs, ...spare.map(() => inputs[0])], outputs, { thenSubgraphIndex, elseSubgraphIndex });
}

export const controlOps = {
  if: { write: branch },
  while: { when: ({ outputs, attrs }) => outputs.length === attrs.carried, write: loop },
} satisfies OpTable;
