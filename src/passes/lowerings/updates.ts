/**
 * For targets whose slices take only constant bounds. Where the sizes are fixed and only the place is computed,
 * a gather does the same.
 *
 *   update_slice(x[4], u[2], start = 1)   →   gather(concat(x, u), [0, 4, 5, 3])
 */
import type { Lowering } from "../capabilities.js";

export const updateByGather: Lowering = (b, call) => {
  if (call.op !== "update_slice") return undefined;
  const [x, update, start] = call.inputs;
  const { axis } = call.attrs;
  const size = x.shape[axis];
  const length = update.shape[axis];
  if (start.constant || typeof size !== "number" || typeof length !== "number") return undefined;
  const own = b.cast(b.range(size), "int32");
  const first = b.cast(start, "int32");
  const offset = b.sub(own, first);
  const covered = b.cast(b.and(b.lessEqual(0, offset), b.less(offset, length)), "int32");
  return b.gather(b.concat([x, update], axis), b.add(own, b.mul(covered, b.sub(size, first))), axis);
};
