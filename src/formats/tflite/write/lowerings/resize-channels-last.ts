/**
 * The builtins resize only images whose channels are last. One that stands in the other layout, as at the end of a
 * PyTorch model, is turned round.
 *
 *   resize(x, axes 2 and 3)   →   transpose(resize(transpose(x), axes 1 and 2))
 */
import type { Lowering } from "../../../../passes/capabilities.js";
import { isLegal } from "../../../../passes/lower.js";

export const resizeChannelsLast: Lowering = (b, call, _, capabilities) => {
  if (call.op !== "resize" || call.inputs[0].rank !== 4 || !call.attrs.axes.every((axis) => axis >= 2))
    return undefined;
  const [x, sizes] = call.inputs;
  const axes = call.attrs.axes.map((axis) => axis - 1);
  const resized = b.op("resize", [b.transpose(x, [0, 2, 3, 1]), sizes], { ...call.attrs, axes });
  return resized.producer && isLegal(resized.producer, capabilities) ? b.transpose(resized, [0, 3, 1, 2]) : undefined;
};
