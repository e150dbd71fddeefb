/** Finds the floats whose last bit can move a result by a whole step, as under `floor` or a comparison. */
import { isFloat } from "../graph/dtype.js";
import type { Node, OpName, Value } from "../graph/graph.js";
import { definitionOf } from "../ops/index.js";

const STEPS = new Set<OpName>([
  ...(["floor", "ceil", "round", "sign", "floor_div", "mod", "rem"] as const),
  ...(["equal", "not_equal", "less", "less_equal"] as const),
]);

/** After any other op, such as `exp`, no result is meant to land on a step exactly. */
const EXACT = new Set<OpName>(["add", "sub", "mul", "div", "neg", "abs", "sqrt", "relu", "clip", "cast"]);

/** The nodes stand in the order in which they run. */
export function valuesOnEdge(nodes: readonly Node[]): Set<Value> {
  const onEdge = new Set<Value>();
  for (const node of nodes.toReversed()) {
    const { moves, picks } = definitionOf(node);
    const isStep = STEPS.has(node.op) || (node.op === "cast" && !isFloat(node.attrs.to));
    const passesOn = (EXACT.has(node.op) || moves || picks) && node.outputs.some((y) => onEdge.has(y));
    if (!isStep && !passesOn) continue;
    for (const x of node.inputs) if (isFloat(x.dtype)) onEdge.add(x);
  }
  return onEdge;
}
