import { type Blocker, UnsupportedError } from "../graph/errors.js";
import { allNodes, type Graph, type OpName } from "../graph/graph.js";

export const MAX_INT32 = 2 ** 31 - 1;

/** Refuses each of these ops where an axis is too long for 32 bits. */
export function refuseLongAxes(graph: Graph, ops: readonly OpName[]): void {
  const blockers = allNodes(graph).flatMap(({ op, name, inputs, outputs }): Blocker[] => {
    if (!ops.includes(op)) return [];
    const sizes = [...inputs, ...outputs].flatMap(({ shape }) => shape);
    const size = sizes.find((each) => typeof each === "number" && each > MAX_INT32);
    if (size === undefined) return [];
    const reason = `the size ${size} is past this op's limit of ${MAX_INT32}`;
    return [{ op, node: name, reason, remedy: "Give the inputs smaller sizes" }];
  });
  if (blockers.length > 0) throw new UnsupportedError(blockers);
}
