/** Traces floats back from the ops that read them, through the edges of regions and the steps of loops. */
import { isFloat } from "../graph/dtype.js";
import {
  allNodes,
  type ControlOp,
  type Graph,
  isControl,
  type Node,
  type OpName,
  regionsOf,
  type Value,
} from "../graph/graph.js";
import { regionEnds } from "../ops/control.js";
import { definitionOf } from "../ops/index.js";

type Link = readonly [value: Value, source: Value];

/** The values at the edge of a node's regions, each with one that it takes its elements from. */
function* linksAtEdge(node: Node<ControlOp>): Generator<Link> {
  const { firstParameter, firstResult, carried } = regionEnds(node);
  const operands = node.inputs.slice(1);
  for (const region of regionsOf(node)) {
    const parameters = region.inputs.slice(firstParameter);
    const results = region.outputs.slice(firstResult);
    for (const [i, parameter] of parameters.entries()) yield [parameter, operands[i]];
    for (const [i, y] of node.outputs.entries()) yield [y, results[i]];
    for (let i = 0; i < carried; i++) {
      // From the step before, and from a loop with no step.
      yield [parameters[i], results[i]];
      yield [node.outputs[i], operands[i]];
    }
  }
}

function keepsElements(node: Node): boolean {
  const { moves, picks } = definitionOf(node);
  return moves || picks || [...node.inputs, ...node.outputs].some((value) => value.list);
}

export function valuesReadBy(graph: Graph, isReader: (node: Node) => boolean): Value[] {
  const readers = allNodes(graph).filter(isReader);
  return readers.flatMap(({ inputs }) => inputs);
}

/** The floats that reach one of the `ends` by way of the ops in `through`, and of those that only move or pick elements. */
export function valuesLeadingTo(graph: Graph, ends: readonly Value[], through: ReadonlySet<OpName>): Set<Value> {
  const nodes = allNodes(graph);
  const hasFloats = (values: readonly Value[]) => values.some((value) => isFloat(value.dtype));
  const makers = new Map<Value, Node>();
  const acrossEdge = new Map<Value, Value[]>();
  for (const node of nodes) {
    if (isControl(node)) {
      for (const [value, source] of linksAtEdge(node))
        acrossEdge.set(value, [...(acrossEdge.get(value) ?? []), source]);
    } else if (hasFloats(node.outputs) && (through.has(node.op) || keepsElements(node))) {
      for (const y of node.outputs) makers.set(y, node);
    }
  }

  const found = new Set<Value>();
  const add = (values: readonly Value[] = []) => {
    for (const value of values) if (isFloat(value.dtype)) found.add(value);
  };
  add(ends);
  // The loop goes on over what it adds.
  for (const value of found) add(makers.get(value)?.inputs ?? acrossEdge.get(value));
  return found;
}
