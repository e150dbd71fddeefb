/** Running products and the like along an axis, in log₂(size) rounds that each double the span that an element covers. */
import type { Value } from "../../graph/graph.js";
import type { Builder, Size } from "../builder/builder.js";
import { log1p } from "./special.js";

export type Running = (b: Builder, x: Value, how: { axis: number; exclusive: boolean; reverse: boolean }) => Value;

const running =
  (identity: number, combine: (b: Builder, x: Value, y: Value) => Value): Running =>
  (b, x, { axis, exclusive, reverse }) => {
    const none = x.shape.map((): Size => 0);
    const shifted = (y: Value, distance: Size) =>
      b.reshape(b.slice(b.pad(y, none.with(axis, distance), none, identity), axis, 0, x.shape[axis]), x.shape);
    const turned = reverse ? [axis] : [];
    let y = b.reverse(x, turned);
    if (exclusive) y = shifted(y, 1);
    const size = x.shape[axis];
    if (typeof size === "number") for (let span = 1; span < size; span *= 2) y = combine(b, y, shifted(y, span));
    else {
      const unfinished = (span: Value) => b.less(span, b.size(x, axis));
      [y] = b.while(unfinished(b.scalar(1)), [y, b.scalar(1)], ([partial, span]) => ({
        condition: unfinished(b.add(span, span)),
        carried: [combine(b, partial, shifted(partial, span)), b.add(span, span)],
      })).carried;
    }
    return b.reverse(y, turned);
  };

/** Two equal infinities have no difference, and the result is that infinity. */
function logAddExp(b: Builder, x: Value, y: Value): Value {
  const distance = b.select(b.equal(x, y), 0, b.abs(b.sub(x, y)));
  return b.add(b.max(x, y), log1p(b, b.exp(b.neg(distance))));
}

export const runningProduct = running(1, (b, x, y) => b.mul(x, y));
export const runningLogSumExp = running(-Infinity, logAddExp);
