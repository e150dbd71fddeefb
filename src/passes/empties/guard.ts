/** Decides which operands without elements a file is made safe for. */
import type { Dim } from "../../graph/dim.js";
import { allNodes, type Graph, type Model, type Node } from "../../graph/graph.js";
import { ASSUMES_ELEMENTS } from "../../graph/limits.js";
import { axisMapOf } from "../../ops/axes/queries.js";
import type { Capabilities, Pass } from "../capabilities.js";
import { rewrite } from "../rewrite.js";
import { Emptiness } from "./emptiness.js";
import { emitFilled, shortSizes } from "./fill.js";

/** How one of a target's kernels fails on operands without elements. */
export interface Fragility {
  /** The strands that may not be empty, in the op's map of axes. All of them, if absent. */
  readonly strands?: readonly number[];
  /** A guard would slow ordinary models down. So it needs `allowEmpty`, unless the data can empty the operand. */
  readonly isCostly?: boolean;
}

export type FragileKernels = (node: Node) => Fragility | undefined;

/** The strands that an op passes along. Filling any other could change what it picks. */
export const passedStrands = (node: Node): number[] =>
  axisMapOf(node)?.roles.flatMap((role, strand) => (role === "through" ? [strand] : [])) ?? [];

/** The axis along which a maximum is looked for. A hardmax has a result where that is empty, and its search has none. */
export const emptySearch = (node: Node<"arg_max">): Fragility => ({
  strands: axisMapOf(node)?.operands[0]?.slice(node.attrs.axis, node.attrs.axis + 1),
  isCostly: true,
});

/** The strands to fill, for each node that has any. */
function guardsFor(graph: Graph, fragile: FragileKernels, allowEmpty: boolean): Map<Node, number[]> {
  const nodes = allNodes(graph);
  const guards = new Map<Node, number[]>();
  let emptiness: Emptiness | undefined;
  for (const node of nodes) {
    const fragility = fragile(node);
    if (!fragility) continue;
    const needsGuard = (size: Dim) => {
      if (allowEmpty || !fragility.isCostly) return true;
      emptiness ??= new Emptiness(nodes);
      return emptiness.mayFindNothing(size);
    };
    const strands = shortSizes(node)
      .filter(({ strand, size }) => (fragility.strands?.includes(strand) ?? true) && needsGuard(size))
      .map(({ strand }) => strand);
    if (strands.length > 0) guards.set(node, strands);
  }
  return guards;
}

export const guardEmpties = (fragile: FragileKernels, allowEmpty: boolean): Pass => ({
  name: "guard empties",
  run(graph) {
    const guards = guardsFor(graph, fragile, allowEmpty);
    if (guards.size === 0) return graph;
    return rewrite(graph, (b, call, node) => {
      const strands = guards.get(node);
      return strands && emitFilled(b, call, strands);
    });
  },
});

/** Tells the user if `allowEmpty` would have guarded more. */
export function noteUnguarded(model: Model, { fragile, assumesElements }: Capabilities): Model {
  const hasFragileKernel = !!fragile && guardsFor(model.graph, fragile, true).size > 0;
  const isSafe = !hasFragileKernel && !(assumesElements && allNodes(model.graph).some(assumesElements));
  return isSafe ? model : { ...model, notes: [...new Set([...model.notes, ASSUMES_ELEMENTS])] };
}
