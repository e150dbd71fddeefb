/** Finds the floats whose last bit can move a result by a whole step, as under `floor` or a comparison. */
import { isFloat } from "../graph/dtype.js";
import type { Graph, Node, OpName, Value } from "../graph/graph.js";
import { valuesLeadingTo, valuesReadBy } from "./leading-to.js";

const STEPS = new Set<OpName>([
  ...(["floor", "ceil", "round", "sign", "floor_div", "mod", "rem"] as const),
  ...(["equal", "not_equal", "less", "less_equal"] as const),
]);

/** After any other op, such as `exp`, no result is meant to land on a step exactly. */
const EXACT = new Set<OpName>(["add", "sub", "mul", "div", "neg", "abs", "sqrt", "relu", "clip", "cast"]);

const isStep = (node: Node) => STEPS.has(node.op) || (node.op === "cast" && !isFloat(node.attrs.to));

export const valuesOnEdge = (graph: Graph): Set<Value> => valuesLeadingTo(graph, valuesReadBy(graph, isStep), EXACT);
