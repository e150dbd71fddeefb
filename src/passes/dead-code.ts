/**
 * Removes the results of branches and loops that nothing needs, the values carried only for those, and unread slices.
 * The builder drops every other dead node by itself.
 *
 *   (h, c, ys) = scan(…); return h  →  (h, c) = scan(…), since h is computed from c
 */
import { allNodes, Graph, type Node, regionsOf, type Value } from "../graph/graph.js";
import type { Pass } from "./capabilities.js";
import { rewrite } from "./rewrite.js";

type Control = Node<"if" | "while" | "scan">;

const isControl = (node: Node): node is Control => regionsOf(node).length > 0;

/** A `while` body gives its condition first; a `scan` body takes its index first, in the place of the count. */
const resultOffset = (node: Control) => Number(node.op === "while");
const parameterOffset = (node: Control) => Number(node.op === "scan");

function markLive(graph: Graph, live: Set<Value>): void {
  for (const node of graph.nodes.toReversed()) {
    if (!node.outputs.some((value) => live.has(value))) continue;
    if (isControl(node)) markRegions(node, live);
    else for (const value of node.inputs) live.add(value);
  }
}

/** The positions of the results that are needed: by a reader, or by the next iteration. */
function liveResults(node: Control, live: Set<Value>): boolean[] {
  const feedsBack = (i: number) =>
    node.op !== "if" && i < node.attrs.carried && live.has(node.attrs.body.inputs[parameterOffset(node) + i]);
  return node.outputs.map((value, i) => live.has(value) || feedsBack(i));
}

function markRegions(node: Control, live: Set<Value>): void {
  live.add(node.inputs[0]);
  for (const region of regionsOf(node)) {
    if (node.op === "while") live.add(region.outputs[0]);
    for (let size = -1; size !== live.size; ) {
      size = live.size;
      for (const [i, needed] of liveResults(node, live).entries()) {
        if (!needed) continue;
        live.add(region.outputs[resultOffset(node) + i]);
        if (node.op !== "if" && i < node.attrs.carried) live.add(region.inputs[parameterOffset(node) + i]);
      }
      markLive(region, live);
    }
    for (const [i, parameter] of region.inputs.slice(parameterOffset(node)).entries()) {
      if (live.has(parameter)) live.add(node.inputs[1 + i]);
    }
  }
}

function prunedNodes(graph: Graph, live: Set<Value>): Node[] {
  const kept = graph.nodes.filter((node) => node.outputs.some((value) => live.has(value)));
  return kept.map((node) => (isControl(node) ? pruned(node, live) : node));
}

function liveOperands(node: Control, live: Set<Value>): boolean[] {
  return node.inputs
    .slice(1)
    .map((_, i) => regionsOf(node).some(({ inputs }) => live.has(inputs[parameterOffset(node) + i])));
}

function pruned(node: Control, live: Set<Value>): Node {
  const [results, operands] = [liveResults(node, live), liveOperands(node, live)];
  const keep = (values: readonly Value[], flags: boolean[], offset: number) =>
    values.filter((_, i) => i < offset || flags[i - offset]);
  const cut = (region: Graph) =>
    new Graph(
      keep(region.inputs, operands, parameterOffset(node)),
      prunedNodes(region, live),
      keep(region.outputs, results, resultOffset(node)),
      region.symbolCount,
    );
  const base = { name: node.name, inputs: keep(node.inputs, operands, 1), outputs: keep(node.outputs, results, 0) };
  if (node.op === "if") return { ...base, op: "if", attrs: { then: cut(node.attrs.then), else: cut(node.attrs.else) } };
  const count = (from: number, length: number) => operands.slice(from, from + length).filter(Boolean).length;
  const loop = { body: cut(node.attrs.body), carried: count(0, node.attrs.carried) };
  if (node.op === "while") return { ...base, op: "while", attrs: loop };
  return {
    ...base,
    op: "scan",
    attrs: { ...node.attrs, ...loop, sliced: count(node.attrs.carried, node.attrs.sliced) },
  };
}

export const removeDeadCode: Pass = {
  name: "remove dead code",
  run(graph) {
    const controls = allNodes(graph).filter(isControl);
    if (controls.length === 0) return graph;
    const live = new Set(graph.outputs);
    markLive(graph, live);
    if (controls.every((node) => [...liveResults(node, live), ...liveOperands(node, live)].every(Boolean)))
      return graph;
    return rewrite(new Graph(graph.inputs, prunedNodes(graph, live), graph.outputs, graph.symbolCount));
  },
};
