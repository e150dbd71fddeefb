/**
 * For targets whose reductions cannot drop every axis.
 *
 *   reduce(x, axes)   →   squeeze(reduce(x, axes, keepDims), axes)
 */
import type { Call } from "../../graph/graph.js";
import type { Lowering } from "../capabilities.js";

export const keepReducedAxes: Lowering = (b, call) => {
  if (!("keepDims" in call.attrs) || call.attrs.keepDims) return undefined;
  const [kept] = b.emit({ ...call, attrs: { ...call.attrs, keepDims: true } } as Call);
  return b.squeeze(kept, call.attrs.axes);
};
