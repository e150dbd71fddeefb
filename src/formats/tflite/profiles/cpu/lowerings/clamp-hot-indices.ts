/**
 * ONE_HOT looks only at the low 32 bits of an index, so 2^32 + 1 would mark position 1. Indices that may be that
 * large are clamped to values that mark nothing.
 *
 *   one_hot(i, depth)   →   one_hot(int32(min(max(i, -1), depth)), depth)
 */
import { type Call, producedBy } from "../../../../../graph/graph.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

export function hasWideIndices({ inputs: [positions] }: Call<"one_hot">): boolean {
  const isWidened = producedBy(positions, "cast")?.inputs[0].dtype === "int32";
  return positions.dtype === "int64" && !isWidened && !producedBy(positions, "arg_max", "arg_min");
}

export const clampHotIndices: Lowering = (b, call) => {
  if (call.op !== "one_hot" || !hasWideIndices(call)) return undefined;
  const [positions, depth] = call.inputs;
  const clamped = b.cast(b.min(b.max(positions, -1), depth), "int32");
  return b.emit({ ...call, inputs: call.inputs.with(0, clamped) });
};
