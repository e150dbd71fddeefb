/** An output may join tensors of different ranges, as a detector's boxes and scores. This tells each element's origin. */
import { type Call, type Graph, isControl, type Value } from "../../graph/graph.js";
import { sameShape } from "../../graph/shape.js";
import { isElementwise } from "../../ops/axes/queries.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Rule } from "../../ops/builder/regions.js";
import { definitionOf } from "../../ops/index.js";
import { dataOperands } from "../../ops/operands.js";

/**
 * The graph with one more result for each output that comes from a concatenation: a tensor of its shape that numbers the
 * parts. `labelled` has the positions of those outputs.
 */
export function withPartLabels(graph: Graph): { graph: Graph; labelled: number[] } {
  const b = new Builder({ after: graph });
  const labels = new Map<Value, Value>();
  let count = 0;

  function labelsAfter(call: Call, [y]: readonly Value[]): readonly Value[] {
    if (y?.dtype !== "float32") return [];
    if (call.op === "concat") {
      const parts = call.inputs.map((x) => labels.get(x) ?? b.full(b.shape(x), ++count));
      return [b.concat(parts, call.attrs.axis)];
    }
    const source = call.inputs.find((x) => labels.has(x) && (!isElementwise(call) || sameShape(x.shape, y.shape)));
    const known = source && labels.get(source);
    if (!known || isElementwise(call)) return known ? [known] : [];
    const onlyMoves = definitionOf(call).moves && dataOperands(call).length === 1;
    return onlyMoves ? b.emit({ ...call, inputs: call.inputs.map((x) => (x === source ? known : x)) } as Call) : [];
  }

  const rule: Rule = (_, call) => {
    if (isControl(call)) return b.copy(call);
    const results = b.emit(call);
    for (const [i, label] of labelsAfter(call, results).entries()) labels.set(results[i], label);
    return results;
  };
  const inputs = graph.inputs.map((input) => b.input(input, input.name));
  const results = b.inline(graph, inputs, rule);
  return {
    graph: b.finish([...results, ...results.flatMap((y) => labels.get(y) ?? [])]),
    labelled: results.flatMap((y, position) => (labels.has(y) ? [position] : [])),
  };
}
