/** What passes ask about a call's axes. */
import type { Call, Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { asArray } from "../definition.js";
import { definitionOf } from "../index.js";
import { ADDED, type AxisMap, type Role, type Strands } from "./map.js";
import { ELEMENTWISE } from "./patterns.js";

export const axisMapOf = (call: Call): AxisMap | undefined => definitionOf(call).axes(call);

export const isElementwise = (call: Pick<Call, "op">): boolean => definitionOf(call).axes === ELEMENTWISE;

/** The role of each axis of an operand; none for one that has no strands. */
export function rolesOf(call: Call, operand: number): Role[] {
  const map = axisMapOf(call);
  return map?.operands[operand]?.map((strand) => map.roles[strand]) ?? [];
}

/** The strands in their own order, as runs that move only together. */
export const blocksOf = ({ roles, rearranging }: AxisMap): readonly Strands[] =>
  rearranging?.blocks ?? indices(roles.length).map((strand) => [strand]);

/** How many of the first operands can take one more axis, which then runs through. 0 if the op allows none. */
export const subjectsOf = (call: Call): number => axisMapOf(call)?.rearranging?.subjects ?? 0;

/** The op on operands whose subjects have one more axis in front, such as the steps of a loop. Its results have it too. */
export function overAddedAxis(b: Builder, call: Call, inputs: readonly Value[]): readonly Value[] {
  const map = axisMapOf(call);
  if (!map?.rearranging?.subjects) throw new Error(`${call.op} takes no further axis`);
  return asArray(map.rearranging.build(b, inputs, [ADDED, ...blocksOf(map).flat()], call.inputs));
}
