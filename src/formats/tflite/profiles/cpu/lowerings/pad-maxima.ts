/**
 * After a ReLU, a maximum may pad with zeros, which XNNPACK takes, in place of -∞.
 *
 *   max_pool(relu(x), pads)   →   max_pool(pad(relu(x), 0))
 */
import { producedBy, type Value } from "../../../../../graph/graph.js";
import { isUnpadded, padSpatial } from "../../../../../ops/windows.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

function neverNegative(x: Value): boolean {
  const source = producedBy(x, "unsqueeze", "reshape", "transpose")?.inputs[0] ?? x;
  return !!producedBy(source, "relu") || (producedBy(source, "clip")?.attrs.min ?? -1) >= 0;
}

export const padMaximaWithZeros: Lowering = (b, call) => {
  if (call.op !== "max_pool" || call.attrs.pads === "same" || call.attrs.ceil || isUnpadded(call.attrs))
    return undefined;
  const { pads, layout } = call.attrs;
  const [x] = call.inputs;
  return neverNegative(x)
    ? b.op("max_pool", [padSpatial(b, x, pads, layout)], { ...call.attrs, pads: pads.map(() => 0) })
    : undefined;
};
