/**
 * Computes before a loop what is the same in every iteration.
 *
 *   scan(x) { … exp(whole) … }  →  e = exp(whole); scan(x) { … e … }
 *
 * What could fail moves only out of a loop that surely runs.
 */
import { allNodes, type Graph, isControl, type Node } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import { type Rule, rulePass } from "../rewrite.js";
import { isLoop, type Loop, surelyRuns } from "./body.js";
import { canFail } from "./failures.js";

function isMovable(node: Node): boolean {
  const { random, kept } = definitionOf(node);
  const handlesLists = [...node.inputs, ...node.outputs].some(({ list }) => list);
  // The `dequantize` behind it is kept, and the two make an integer kernel only side by side.
  const opensPair = node.op === "quantize";
  return !random && !kept && !opensPair && !handlesLists && !isControl(node);
}

function ruleFor(graph: Graph): Rule {
  const loopOf = new Map<Node, Loop>();
  for (const loop of allNodes(graph).filter(isLoop)) {
    for (const node of loop.attrs.body.nodes) loopOf.set(node, loop);
  }
  return (b, call, node) => {
    const loop = loopOf.get(node);
    if (!loop || !call.inputs.every((value) => b.isOuter(value)) || !isMovable(node)) return undefined;
    return surelyRuns(loop) || !canFail(call) ? b.outside(() => b.emit(call)) : undefined;
  };
}

export const hoistInvariants = rulePass("hoist invariants", isLoop, ruleFor);
