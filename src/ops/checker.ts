import * as D from "../graph/dim.js";
import { type Graph, regionsOf, type Value } from "../graph/graph.js";
import { formatType, type Type } from "../graph/type.js";
import { inferTypes } from "./infer.js";

/**
 * Throws unless the graph is well formed: each value is defined once and before its use, regions are closed and take
 * what their nodes give them, and each type is the one that inference gives. A failure is a bug in what built the graph.
 */
export function checkGraph(graph: Graph): void {
  const defined = new Set<Value>();
  const define = (value: Value) => {
    if (defined.has(value) || value.constant) throw new Error(`A ${formatType(value)} value is defined twice`);
    if (!value.list && !value.shape.every(D.isKnown)) throw new Error(`${formatType(value)} has a size with no symbol`);
    defined.add(value);
  };
  const use = (values: readonly Value[], where: string) => {
    const stray = values.find((value) => !value.constant && !defined.has(value));
    if (stray)
      throw new Error(`${where} uses a ${formatType(stray)} value that is not defined before it in its region`);
  };

  graph.inputs.forEach(define);
  for (const node of graph.nodes) {
    const where = `${node.op} ${node.name}`;
    use(node.inputs, where);
    for (const region of regionsOf(node)) {
      const taken = node.inputs.slice(node.op === "scan" ? 0 : 1);
      const fits =
        taken.length === region.inputs.length && taken.every((value, i) => value.dtype === region.inputs[i].dtype);
      if (!fits) throw new Error(`A region of ${where} does not take the node's operands`);
      checkGraph(region);
    }
    const types = inferTypes(node);
    if (types.length !== node.outputs.length || !types.every((type, i) => allows(type, node.outputs[i]))) {
      throw new Error(`${where} gives ${types.map(formatType)}, but is typed ${node.outputs.map(formatType)}`);
    }
    node.outputs.forEach(define);
  }
  use(graph.outputs, "A result");
}

function allows(inferred: Type, value: Value): boolean {
  const { dtype, shape, list } = inferred;
  const sizesAgree = shape.every((size, axis) => size === D.UNKNOWN || D.same(size, value.shape[axis]));
  return dtype === value.dtype && !list === !value.list && shape.length === value.rank && sizesAgree;
}
