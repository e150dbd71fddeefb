/**
 * Of four axes, `onert` drops only those of an image's rows and columns.
 *
 *   reduce(x, axes)   →   squeeze(reduce(x, axes, keepDims), axes)
 */
import type { Call } from "../../../graph/graph.js";
import type { Lowering } from "../../../passes/capabilities.js";

export const keepReducedAxes: Lowering = (b, call) => {
  if (!("keepDims" in call.attrs) || call.attrs.keepDims) return undefined;
  const [kept] = b.emit({ ...call, attrs: { ...call.attrs, keepDims: true } } as Call);
  return b.squeeze(kept, call.attrs.axes);
};
