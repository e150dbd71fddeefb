/** What an op's definition says of each operand of a call. */
import type { Call, Value } from "../graph/graph.js";
import { definitionOf } from "./index.js";

/** One name for each operand. Those of a repeated one are numbered: `parts[0]`, `parts[1]`. */
export function operandNames(call: Call): string[] {
  const { operands } = definitionOf(call);
  const names = typeof operands === "function" ? operands(call.attrs) : operands;
  const last = names.length - 1;
  const repeats = names[last]?.startsWith("...");
  return call.inputs.map((_, slot) =>
    repeats && slot >= last ? `${names[last].slice(3)}[${slot - last}]` : names[slot],
  );
}

/** Whether an operand holds data, as against indices, shapes and conditions. */
export function holdsData(call: Call, slot: number): boolean {
  const { data } = definitionOf(call);
  return !data || (data.length > 0 && data.includes(operandNames(call)[slot]));
}

export const dataOperands = (call: Call): readonly Value[] => call.inputs.filter((_, slot) => holdsData(call, slot));

/** Whether an operand is one that training gives. */
export const holdsWeights = (call: Call, slot: number): boolean =>
  definitionOf(call).weights?.includes(operandNames(call)[slot]) ?? false;
