/**
 * For a target without lists: each remaining list becomes a tensor with a row for each element.
 *
 *   list_set(l, i, x)  →  update_slice(l, unsqueeze(x), i)        list_append(l, x)  →  concat(l, unsqueeze(x))
 *
 * A list whose elements may differ in shape is refused.
 */
import * as D from "../../graph/dim.js";
import { type Blocker, UnsupportedError } from "../../graph/errors.js";
import { allNodes, type Graph, type Node, regionsOf, type Value } from "../../graph/graph.js";
import { formatShape, repeated, type Shape } from "../../graph/shape.js";
import type { Builder, Size } from "../../ops/builder/builder.js";
import type { Capabilities, Pass } from "../capabilities.js";
import { isLegal } from "../lower.js";
import { type Rule, rewrite } from "../rewrite.js";
import { concatRows } from "./unpack-lists.js";

/** Where each list value goes next: through an op that changes it, or into and out of a region. */
function successors(nodes: readonly Node[]): Map<Value, Value[]> {
  const next = new Map<Value, Value[]>();
  const link = (from: readonly Value[], to: readonly Value[]) => {
    for (const [i, value] of from.entries())
      if (value.list && to[i]?.list) next.set(value, [...(next.get(value) ?? []), to[i]]);
  };
  for (const node of nodes) {
    if (node.op.startsWith("list_")) link(node.inputs, node.outputs);
    for (const { inputs, outputs } of regionsOf(node)) {
      link(node.inputs.slice(node.op === "scan" ? 0 : 1), inputs);
      link(outputs.slice(node.op === "while" ? 1 : 0), node.outputs);
    }
  }
  return next;
}

/** The shape of the elements that a new list gets later. */
function laterShape(list: Value, next: Map<Value, Value[]>): Shape {
  const reached = new Set([list]);
  for (const value of reached) {
    if (!value.list?.blank) return value.shape;
    for (const successor of next.get(value) ?? []) reached.add(successor);
  }
  return [];
}

/** The elements' shape for each `list_new` where it is known by then, and the value and axis behind each anonymous size in it. */
function elementSizes(
  graph: Graph,
  next: Map<Value, Value[]>,
  found: Map<Node, { shape: Shape; sources: Map<string, [Value, number]> }>,
) {
  const sources = new Map<string, [Value, number]>();
  const see = (value: Value) => {
    if (!value.list)
      for (const [axis, size] of value.shape.entries()) sources.set(`${size}`, sources.get(`${size}`) ?? [value, axis]);
  };
  graph.inputs.forEach(see);
  for (const node of graph.nodes) {
    if (node.op === "list_new") {
      const shape = laterShape(node.outputs[0], next);
      const anonymous = shape.flatMap(D.symbolsOf).filter(({ name }) => name === undefined);
      const known = anonymous.map(({ key }) => [key, sources.get(key)] as const);
      if (known.every((entry): entry is [string, [Value, number]] => !!entry[1]))
        found.set(node, { shape, sources: new Map(known) });
    }
    for (const region of regionsOf(node)) elementSizes(region, next, found);
    node.outputs.forEach(see);
  }
  return found;
}

function lengthened(b: Builder, rows: Value, length: Value): Value {
  const none = repeated<Size>(0, rows.rank);
  return b.pad(rows, none, none.with(0, b.max(b.sub(length, b.size(rows, 0)), 0)));
}

function convert(graph: Graph): Graph {
  const nodes = allNodes(graph);
  const made = elementSizes(graph, successors(nodes), new Map());
  const blockers = nodes.flatMap((node): Blocker[] => {
    const list = node.outputs.find((value) => value.list && !value.shape.every(D.isKnown));
    const unsized = node.op === "list_new" && !made.has(node);
    const reason = list
      ? `the elements of a list may differ in shape: ${formatShape(list.shape)}`
      : "the size of a list's elements is not known when it is made";
    return list || unsized ? [{ op: node.op, node: node.name, reason }] : [];
  });
  if (blockers.length > 0) throw new UnsupportedError(blockers);

  const rule: Rule = (b, call, node, mapped) => {
    const [rows, second, third] = call.inputs;
    const row = (x: Value) => b.unsqueeze(x, [0]);
    const joined = (...parts: Value[]) => b.concat(parts, 0);
    switch (call.op) {
      case "list_new": {
        const { shape, sources } = made.get(node) ?? { shape: [], sources: undefined };
        const renamed = ({ key }: { key: string }) => {
          const source = sources?.get(key);
          return source && mapped(source[0]).shape[source[1]];
        };
        return b.zeros([rows, ...shape.map((size) => D.substitute(size, renamed))], call.attrs.dtype);
      }
      case "list_from":
      case "list_stack":
        return rows;
      case "list_length":
        return b.size(rows, 0);
      case "list_get":
        return b.gather(rows, second);
      case "list_set":
        return b.op(
          "update_slice",
          [call.attrs.grow ? lengthened(b, rows, b.add(second, 1)) : rows, row(third), second],
          { axis: 0 },
        );
      case "list_append":
        return joined(rows, row(second));
      case "list_extend":
        return joined(rows, second);
      case "list_insert":
        return joined(b.slice(rows, 0, 0, second), row(third), b.slice(rows, 0, second));
      case "list_erase":
        return joined(b.slice(rows, 0, 0, second), b.slice(rows, 0, b.add(second, 1)));
      case "list_concat":
        return concatRows(b, rows, call.attrs.axis);
      default:
        return undefined;
    }
  };
  return rewrite(graph, rule);
}

export const listsToTensors = (capabilities: Capabilities): Pass => ({
  name: "lists to tensors",
  run: (graph) =>
    allNodes(graph).some((node) => node.op.startsWith("list_") && !isLegal(node, capabilities))
      ? convert(graph)
      : graph,
});
