/** Recognises how a scan skips steps: each state is kept where a slice of booleans says so. */
import { type Call, splatOf, type Value } from "../../../graph/graph.js";
import { scanOperands } from "../../../ops/control.js";
import type { Masking } from "../../../ops/recurrent.js";
import { select } from "../../match/ops.js";
import { anything, either, is, matches, value } from "../../match/pattern.js";
import { type Carried, carriedOf } from "../body.js";
import { widthOf } from "./affine.js";

/** A slice of booleans, one for each batch entry, that says whether the step counts (or, if `inverted`, is skipped). */
export interface Mask {
  readonly slice: Value;
  readonly inverted: boolean;
}

export function maskOf(loop: Call<"scan">): Mask | undefined {
  const { sliced } = scanOperands(loop.attrs.body.inputs, loop.attrs);
  const flags = value("slice").where(({ slice }) => sliced.includes(slice) && widthOf(slice) === 1);
  for (const { parameter, next } of carriedOf(loop)) {
    const keepsState = either(
      select(flags, is(parameter), anything).with(() => ({ inverted: true })),
      select(flags, anything, is(parameter)).with(() => ({ inverted: false })),
    );
    const [mask] = matches(keepsState, next);
    if (mask) return mask;
  }
  return undefined;
}

/** A value as what a step gives if it counts and if it is skipped. */
export function unmasked(given: Value, mask: Mask | undefined): { fresh: Value; skipped?: Value } {
  if (!mask) return { fresh: given };
  const fresh = value("fresh");
  const skipped = value("skipped");
  const chosen = mask.inverted ? select(is(mask.slice), skipped, fresh) : select(is(mask.slice), fresh, skipped);
  return matches(chosen, given)[0] ?? { fresh: given };
}

/** What a cell's output is on a skipped step, and the zeros that it then is or starts from. */
export function maskingOf(
  output: Value,
  mask: Mask | undefined,
  carried: readonly Carried[],
): { masking: Masking; zeros?: Value } | undefined {
  if (!mask) return { masking: "none" };
  const { skipped } = unmasked(output, mask);
  if (skipped && splatOf(skipped) === 0) return { masking: "zeros", zeros: skipped };
  const previous = carried.find(({ parameter }) => parameter === skipped);
  const repeats = previous?.next === output && splatOf(previous.initial) === 0;
  return repeats ? { masking: "repeat", zeros: previous.initial } : undefined;
}
