/**
 * `onert` moves a start that lies past the last element back onto it, so a slice that should be empty is not. With one
 * more element behind the axis, the start stops where it should.
 *
 *   x[2:9], where x may have two elements or fewer   →   concat(x[:9], x[:1])[2:-1]
 */
import * as D from "../../../graph/dim.js";
import { type Call, contents, type Value } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { rulePass } from "../../../passes/rewrite.js";

function mayStartPastEnd({ inputs: [x, starts, ends], attrs }: Call<"slice">, i: number): boolean {
  const start = starts.constant?.numeric[i] ?? 0;
  const size = x.shape[attrs.axes[i]];
  // An end that counts from the back lies before the last element, where the start is moved to.
  const endsAtLast = (ends.constant?.numeric[i] ?? -1) > 0;
  return typeof size !== "number" && start > 0 && endsAtLast && !D.atMost(start + 1, size);
}

const mayMisplace = (call: Call) => call.op === "slice" && call.attrs.axes.some((_, i) => mayStartPastEnd(call, i));

export const lengthenSlicedAxes = rulePass("lengthen sliced axes", mayMisplace, () => (b, call) => {
  if (call.op !== "slice" || !mayMisplace(call)) return undefined;
  const [x, starts, ends] = call.inputs;
  const { axes, steps } = call.attrs;
  return indices(axes.length).reduce((y: Value, i) => {
    const [start, end] = [starts, ends].map((bounds) => contents(bounds)[i]);
    if (!mayStartPastEnd(call, i)) return b.slice(y, axes[i], start, end, steps[i]);
    const longer = b.concat([b.slice(y, axes[i], 0, end), b.slice(y, axes[i], 0, 1)], axes[i]);
    return b.slice(longer, axes[i], start, -1, steps[i]);
  }, x);
});
