/**
 * A GPU runs one fixed list of kernels. Counted loops are written out before lowering, and both sides of a branch run.
 * No kernel fails there, so the side that is not taken does no harm.
 *
 *   if(c, then, else)   →   select(c, then, else)
 */
import { refuse } from "../../../../../graph/errors.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

export const flattenControl: Lowering = (b, call, _, { name }) => {
  if (call.op === "while") return refuse(`${name} has no loops, and this one's number of steps depends on the data`);
  if (call.op !== "if") return undefined;
  const [condition, ...captured] = call.inputs;
  const [taken, otherwise] = [call.attrs.then, call.attrs.else].map((region) => b.inline(region, captured));
  return taken.map((x, i) => b.select(condition, x, otherwise[i]));
};
