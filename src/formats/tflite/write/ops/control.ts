import { UNKNOWN } from "../../../../graph/dim.js";
import { type Node, Value } from "../../../../graph/graph.js";
import { isStatic } from "../../../../graph/shape.js";
import type { SubgraphWriter } from "../subgraph.js";
import type { OpTable } from "../table.js";

/** `onert` frees a tensor after the last plain op that reads it, though a loop or branch may read it later. Those get a copy. */
function handedOver(w: SubgraphWriter, inputs: readonly Value[]): readonly Value[] {
  if (w.file.profile.runtime !== "onert") return inputs;
  return inputs.map((x) => (x.producer && w.file.uses.count(x) > 1 ? w.once(x, "copy", () => w.copy(x)) : x));
}

/** WHILE carries all its operands, so the condition is one more of them, and the body passes on those it only reads. */
function loop(w: SubgraphWriter, { inputs, attrs: { body, carried } }: Node<"while">): Value[] {
  const parameters = [new Value({ dtype: "bool", shape: [] }), ...body.inputs];
  const test = body.part(parameters, [parameters[0]]);
  const step = body.part(parameters, [...body.outputs, ...body.inputs.slice(carried)]);
  const condSubgraphIndex = w.file.subgraph("condition", (region) => region.body(test));
  const bodySubgraphIndex = w.file.subgraph("body", (region) => region.body(step));
  return w
    .ops("WHILE", handedOver(w, inputs), parameters, { condSubgraphIndex, bodySubgraphIndex })
    .slice(1, 1 + carried);
}

/**
 * LiteRT prepares both branches at the sizes in hand, though one may be valid only when it is taken. It stops
 * preparing at the first result whose size depends on data, so this range, which nothing reads, goes first.
 */
function deferPreparation(w: SubgraphWriter, condition: Value): void {
  w.op("RANGE", [w.ints(0), w.cast(condition, "int32"), w.ints(1)], { dtype: "int32", shape: [UNKNOWN] });
}

function branch(w: SubgraphWriter, { inputs, outputs, attrs }: Node<"if">): Value[] {
  const deferred = w.file.profile.runtime === "litert" && inputs.some(({ shape }) => !isStatic(shape));
  // Circle's importer wants branches to take something, so those that need nothing take the condition too.
  const takesCondition = deferred || inputs.length === 1;
  const [thenSubgraphIndex, elseSubgraphIndex] = (["then", "else"] as const).map((role) => {
    const { inputs: captured, outputs: results } = attrs[role];
    const condition = new Value({ dtype: "bool", shape: [] });
    const graph = attrs[role].part(takesCondition ? [...captured, condition] : captured, results);
    return w.file.subgraph(role, (region) =>
      region.branch(graph, () => deferred && deferPreparation(region, condition)),
    );
  });
  return w.ops("IF", handedOver(w, takesCondition ? [...inputs, inputs[0]] : inputs), outputs, {
    thenSubgraphIndex,
    elseSubgraphIndex,
  });
}

export const controlOps = {
  if: { write: branch },
  while: { when: ({ outputs, attrs }) => outputs.length === attrs.carried, write: loop },
} satisfies OpTable;
