/** What an op's definition says of each operand of a call. */
import type { Call, Value } from "../graph/graph.js";
import { definitionOf } from "./index.js";

/** The names of a call's operands. A last one that starts with `...` stands for all the rest. */
function declaredNames(call: Call): readonly string[] {
  const { operands } = definitionOf(call);
  return typeof operands === "function" ? operands(call.attrs) : operands;
}

function operandName(names: readonly string[], slot: number): string {
  const last = names.length - 1;
  const isRepeated = slot >= last && names[last]?.startsWith("...");
  return isRepeated ? `${names[last].slice(3)}[${slot - last}]` : names[slot];
}

/** One name for each operand. Those of a repeated one are numbered: `parts[0]`, `parts[1]`. */
export function operandNames(call: Call): string[] {
  const names = declaredNames(call);
  return call.inputs.map((_, slot) => operandName(names, slot));
}

/** Whether an operand holds data, as against indices, shapes and conditions. */
export function holdsData(call: Call, slot: number): boolean {
  const { data } = definitionOf(call);
  return !data || (data.length > 0 && data.includes(operandName(declaredNames(call), slot)));
}

export const dataOperands = (call: Call): readonly Value[] => call.inputs.filter((_, slot) => holdsData(call, slot));

/** Whether an operand is one that training gives. */
export const holdsWeights = (call: Call, slot: number): boolean =>
  definitionOf(call).weights?.includes(operandName(declaredNames(call), slot)) ?? false;
