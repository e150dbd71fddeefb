/** Traces floats back to where they come from, or on to where they go, through the edges of regions and the steps of loops. */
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
import { definitionOf, OPS } from "../ops/index.js";

export const ALL_OPS: ReadonlySet<OpName> = new Set(Object.keys(OPS) as OpName[]);

const LAYERS = new Set<OpName>(["matmul", "linear", "conv", "conv_transpose", "lstm", "gru", "rnn"]);

export const isLayer = (op: OpName): boolean => LAYERS.has(op);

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

/** Each float with one that it takes its elements from: across an edge, or by an op that is in `through`, or moves or picks. */
function* linksIn(graph: Graph, through: ReadonlySet<OpName>): Generator<Link> {
  for (const node of allNodes(graph)) {
    if (isControl(node)) yield* linksAtEdge(node);
    else if (through.has(node.op) || keepsElements(node)) {
      for (const y of node.outputs) for (const x of node.inputs) yield [y, x];
    }
  }
}

/** The floats that can be reached from the first ones, by steps from the left of a pair to its right. */
function reachedFrom(first: readonly Value[], steps: Iterable<Link>): Set<Value> {
  const next = new Map<Value, Value[]>();
  for (const [from, to] of steps) {
    if (!isFloat(to.dtype)) continue;
    const known = next.get(from);
    if (known) known.push(to);
    else next.set(from, [to]);
  }
  const found = new Set(first.filter((value) => isFloat(value.dtype)));
  // The loop goes on over what it adds.
  for (const value of found) for (const to of next.get(value) ?? []) found.add(to);
  return found;
}

/** The floats that reach one of the `ends` by way of the ops in `through`, and of those that only move or pick elements. */
export function valuesLeadingTo(graph: Graph, ends: readonly Value[], through: ReadonlySet<OpName>): Set<Value> {
  return reachedFrom(ends, linksIn(graph, through));
}

/** The floats that one of the `starts` reaches in the same way. */
export function valuesFollowing(graph: Graph, starts: readonly Value[], through: ReadonlySet<OpName>): Set<Value> {
  if (starts.length === 0) return new Set();
  const forwards = Array.from(linksIn(graph, through), ([value, source]): Link => [source, value]);
  return reachedFrom(starts, forwards);
}

/** Those of the nodes whose first operand no layer has touched. It can be of any size, as a model's inputs can. */
export function beforeLayers(graph: Graph, nodes: readonly Node[]): Node[] {
  if (nodes.length === 0) return [];
  const layers = allNodes(graph).filter(({ op }) => isLayer(op));
  const results = layers.flatMap(({ outputs }) => outputs);
  const layered = valuesFollowing(graph, results, ALL_OPS);
  return nodes.filter(({ inputs: [x] }) => !layered.has(x));
}
