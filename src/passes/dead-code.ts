/**
 * Removes the results of branches and loops that nothing needs, the values carried only for those, and unread slices.
 * The builder drops every other dead node by itself.
 *
 *   (h, c, ys) = scan(…); return h  →  (h, c) = scan(…), since h is computed from c
 */
import { allNodes, type ControlOp, type Graph, isControl, type Node, regionsOf, type Value } from "../graph/graph.js";
import { regionEnds } from "../ops/control.js";
import type { Pass } from "./capabilities.js";
import { rewrite } from "./rewrite.js";

type Control = Node<ControlOp>;

function markLive(graph: Graph, live: Set<Value>): void {
  for (const node of graph.nodes.toReversed()) {
    if (!node.outputs.some((value) => live.has(value))) continue;
    if (isControl(node)) markRegions(node, live);
    else for (const value of node.inputs) live.add(value);
  }
}

/** For each result, whether it is needed: by a reader, or by the next iteration. */
function liveResults(node: Control, live: Set<Value>): boolean[] {
  const { carried, firstParameter } = regionEnds(node);
  const [region] = regionsOf(node);
  const feedsBack = (i: number) => i < carried && live.has(region.inputs[firstParameter + i]);
  return node.outputs.map((value, i) => live.has(value) || feedsBack(i));
}

/** For each operand after the condition or count, whether a region reads it. */
function liveOperands(node: Control, live: Set<Value>): boolean[] {
  const { firstParameter } = regionEnds(node);
  const isRead = (i: number) => regionsOf(node).some(({ inputs }) => live.has(inputs[firstParameter + i]));
  return node.inputs.slice(1).map((_, i) => isRead(i));
}

function markRegions(node: Control, live: Set<Value>): void {
  const { carried, firstParameter, firstResult } = regionEnds(node);
  live.add(node.inputs[0]);
  for (const region of regionsOf(node)) {
    if (node.op === "while") live.add(region.outputs[0]);
    for (let size = -1; size !== live.size; ) {
      size = live.size;
      for (const [i, needed] of liveResults(node, live).entries()) {
        if (!needed) continue;
        live.add(region.outputs[firstResult + i]);
        if (i < carried) live.add(region.inputs[firstParameter + i]);
      }
      markLive(region, live);
    }
    for (const [i, parameter] of region.inputs.slice(firstParameter).entries()) {
      if (live.has(parameter)) live.add(node.inputs[1 + i]);
    }
  }
}

/** The first `fixed` values, and those of the rest that are flagged. */
const keep = (values: readonly Value[], flags: readonly boolean[], fixed: number) =>
  values.filter((_, i) => i < fixed || flags[i - fixed]);

/** A node without the operands and results that are dead. */
function pruned(node: Node, live: Set<Value>): Node {
  if (!isControl(node)) return node;
  const { carried, sliced, firstParameter, firstResult } = regionEnds(node);
  const results = liveResults(node, live);
  const operands = liveOperands(node, live);
  const cut = (region: Graph) => {
    const inputs = keep(region.inputs, operands, firstParameter);
    const outputs = keep(region.outputs, results, firstResult);
    return region.part(inputs, outputs, (inner) => pruned(inner, live));
  };
  const base = { name: node.name, inputs: keep(node.inputs, operands, 1), outputs: keep(node.outputs, results, 0) };
  if (node.op === "if") return { ...base, op: "if", attrs: { then: cut(node.attrs.then), else: cut(node.attrs.else) } };
  const countLive = (from: number, length: number) => operands.slice(from, from + length).filter(Boolean).length;
  const loop = { body: cut(node.attrs.body), carried: countLive(0, carried) };
  if (node.op === "while") return { ...base, op: "while", attrs: loop };
  return { ...base, op: "scan", attrs: { ...node.attrs, ...loop, sliced: countLive(carried, sliced) } };
}

export const removeDeadCode: Pass = {
  name: "remove dead code",
  run(graph) {
    const controls = allNodes(graph).filter(isControl);
    if (controls.length === 0) return graph;
    const live = new Set(graph.outputs);
    markLive(graph, live);
    const isWhole = (node: Control) => [...liveResults(node, live), ...liveOperands(node, live)].every(Boolean);
    if (controls.every(isWhole)) return graph;
    return rewrite(graph.part(graph.inputs, graph.outputs, (node) => pruned(node, live)));
  },
};
