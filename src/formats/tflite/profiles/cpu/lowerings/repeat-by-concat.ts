/**
 * XNNPACK has no BROADCAST_TO, so each one splits its partition, as in every layer that shares its attention heads.
 *
 *   broadcast(x[a, 1, c], [a, 3, c])   →   concat([x, x, x], 1)
 */

import type { Node } from "../../../../../graph/graph.js";
import { indices, isStatic, repeated } from "../../../../../graph/shape.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

/** Older releases of XNNPACK join no more. */
const MOST_PARTS = 4;

/** The one axis along which computed floats of a fixed shape are repeated a few times. */
export function repeatedAxis({ inputs: [x], outputs: [y] }: Node<"broadcast">): number | undefined {
  const { shape } = y;
  if (x.constant || x.dtype !== "float32" || x.rank !== y.rank || !isStatic(x.shape) || !isStatic(shape))
    return undefined;
  const [axis, ...others] = indices(x.rank).filter((each) => x.shape[each] !== shape[each]);
  // Single elements are copied faster by the builtin.
  const isFew = others.length === 0 && axis < x.rank - 1 && shape[axis] <= MOST_PARTS && !shape.includes(0);
  return isFew ? axis : undefined;
}

export const repeatByConcat: Lowering = (b, { inputs: [x] }, node) => {
  const axis = node.op === "broadcast" ? repeatedAxis(node) : undefined;
  return axis === undefined ? undefined : b.concat(repeated(x, Number(node.outputs[0].shape[axis])), axis);
};
