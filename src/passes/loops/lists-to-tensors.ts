/**
 * For a target without lists: each remaining list becomes a tensor with a row for each element.
 *
 *   list_set(l, i, x)  →  update_slice(l, unsqueeze(x), i)        list_append(l, x)  →  concat(l, unsqueeze(x))
 *
 * A size of the elements that is not known when the list is made starts as 1, and the first element broadcasts it.
 * A list whose elements may differ in shape is refused.
 */
import * as D from "../../graph/dim.js";
import { type Blocker, UnsupportedError } from "../../graph/errors.js";
import { allNodes, type Graph, isControl, type Node, type OpName, regionsOf, type Value } from "../../graph/graph.js";
import { formatShape, repeated, sameShape } from "../../graph/shape.js";
import type { Builder, Size } from "../../ops/builder/builder.js";
import { regionEnds } from "../../ops/control.js";
import { isListOp } from "../../ops/lists.js";
import type { Capabilities, Pass } from "../capabilities.js";
import { isLegal } from "../lower.js";
import { type Rule, rewrite } from "../rewrite.js";
import { carriedOf, isLoop } from "./body.js";
import { concatRows } from "./unpack-lists.js";

/** For each list with elements, those that it comes from and goes to: through an op, or into and out of a region. */
function neighbours(nodes: readonly Node[]): Map<Value, Value[]> {
  const linked = new Map<Value, Value[]>();
  const add = (one: Value, other: Value) => linked.get(one)?.push(other) ?? linked.set(one, [other]);
  const link = (from: readonly Value[], to: readonly Value[]) => {
    for (const [i, value] of from.entries()) {
      if (!value.list || value.list.blank || !to[i]?.list) continue;
      add(value, to[i]);
      add(to[i], value);
    }
  };
  for (const node of nodes) {
    if (isListOp(node)) link(node.inputs, node.outputs);
    if (!isControl(node)) continue;
    const { firstParameter, firstResult } = regionEnds(node);
    for (const { inputs, outputs } of regionsOf(node)) {
      link(node.inputs.slice(1), inputs.slice(firstParameter));
      link(outputs.slice(firstResult), node.outputs);
    }
    const parameters = isLoop(node) ? carriedOf(node).map(({ parameter }) => parameter) : [];
    link(parameters, node.outputs);
  }
  return linked;
}

const ADDING: readonly (OpName | undefined)[] = ["list_set", "list_append", "list_extend", "list_insert"];

/**
 * The lists that are stacked at some point and never concatenated, and so hold elements of one shape.
 * A stack says nothing of an element that is added to the list afterwards.
 */
function uniformLists(nodes: readonly Node[]): Set<Value> {
  const linked = neighbours(nodes);
  const readBy = (op: OpName, follows: (from: Value, to: Value) => boolean) => {
    const lists = new Set(nodes.flatMap((node) => (node.op === op ? node.inputs : [])));
    for (const list of lists) {
      for (const other of linked.get(list) ?? []) if (follows(list, other)) lists.add(other);
    }
    return lists;
  };
  const addsNothing = (from: Value, { producer }: Value) =>
    !(ADDING.includes(producer?.op) && producer?.inputs[0] === from);
  const joined = readBy("list_concat", () => true);
  return new Set([...readBy("list_stack", addsNothing)].filter((list) => !joined.has(list)));
}

function lengthened(b: Builder, rows: Value, length: Value): Value {
  const none = repeated<Size>(0, rows.rank);
  return b.pad(rows, none, none.with(0, b.max(b.sub(length, b.size(rows, 0)), 0)));
}

/** A list in which nothing is set is a vector of zeros, until it `becomes` one with elements. Lists of any shape may share it. */
function filled(b: Builder, rows: Value, list: Value, becomes: Value | undefined): Value {
  if (!list.list?.blank || !becomes?.list || becomes.list.blank) return rows;
  const ofInputs = (size: D.Dim) => D.isKnown(size) && D.symbolsOf(size).every(({ name }) => name !== undefined);
  return b.zeros([b.dim(rows.shape[0]), ...becomes.shape.map((size) => (ofInputs(size) ? size : 1))], rows.dtype);
}

const suits = (rows: Value, added: Value) => sameShape(rows.shape.slice(1), added.shape.slice(1));

/** `rows`, of which there is at least one, with the sizes that those of `added` have. */
const widened = (b: Builder, rows: Value, added: Value) =>
  suits(rows, added) ? rows : b.broadcast(rows, added.shape.with(0, rows.shape[0]));

/** The same for any number of rows. Runtimes do not broadcast an empty tensor, so one row is lent to it. */
function fitted(b: Builder, rows: Value, added: Value): Value {
  if (suits(rows, added)) return rows;
  const count = b.size(rows, 0);
  return b.slice(widened(b, lengthened(b, rows, b.add(count, 1)), added), 0, 0, count);
}

function refuseMixedShapes(graph: Graph): void {
  const nodes = allNodes(graph);
  const uniform = uniformLists(nodes);
  const blockers = nodes.filter(isListOp).flatMap(({ op, name, outputs }): Blocker[] => {
    const list = outputs.find((value) => value.list && !value.shape.every(D.isKnown) && !uniform.has(value));
    if (!list) return [];
    return [{ op, node: name, reason: `the elements of a list may differ in shape: ${formatShape(list.shape)}` }];
  });
  if (blockers.length > 0) throw new UnsupportedError(blockers);
}

function convert(graph: Graph): Graph {
  refuseMixedShapes(graph);
  const rule: Rule = (b, given, node) => {
    if (given.op === "if" && node.op === "if") {
      const [condition, ...captured] = given.inputs;
      const branch = (region: Graph) => () =>
        b.inline(region, captured, rule).map((value, i) => filled(b, value, region.outputs[i], node.outputs[i]));
      return b.if(condition, branch(node.attrs.then), branch(node.attrs.else));
    }
    const becomes = (slot: number) =>
      isLoop(node) ? node.attrs.body.inputs[regionEnds(node).firstParameter + slot - 1] : node.outputs[0];
    const call = { ...given, inputs: given.inputs.map((value, i) => filled(b, value, node.inputs[i], becomes(i))) };
    const [rows, second, third] = call.inputs;
    const row = (x: Value) => b.unsqueeze(x, [0]);
    const joined = (...parts: Value[]) => b.concat(parts, 0);
    switch (call.op) {
      case "list_new":
        return b.zeros([rows], call.attrs.dtype);
      case "list_from":
      case "list_stack":
        return rows;
      case "list_length":
        return b.size(rows, 0);
      case "list_get":
        return b.gather(rows, second);
      case "list_set": {
        const all = call.attrs.grow ? lengthened(b, rows, b.add(second, 1)) : rows;
        return b.op("update_slice", [widened(b, all, row(third)), row(third), second], { axis: 0 });
      }
      case "list_append":
        return joined(fitted(b, rows, row(second)), row(second));
      case "list_extend":
        return joined(fitted(b, rows, second), second);
      case "list_insert": {
        const all = fitted(b, rows, row(third));
        return joined(b.slice(all, 0, 0, second), row(third), b.slice(all, 0, second));
      }
      case "list_erase":
        return joined(b.slice(rows, 0, 0, second), b.slice(rows, 0, b.add(second, 1)));
      case "list_concat":
        return concatRows(b, rows, call.attrs.axis);
      default:
        return b.copy(call, rule);
    }
  };
  return rewrite(graph, rule);
}

export const listsToTensors = (capabilities: Capabilities): Pass => ({
  name: "lists to tensors",
  run: (graph) =>
    allNodes(graph).some((node) => isListOp(node) && !isLegal(node, capabilities)) ? convert(graph) : graph,
});
