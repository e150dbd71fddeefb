/**
 * XNNPACK reads a slice's end of 0 as the end of the axis. A slice that is known to be empty needs no operand.
 *
 *   x[n, 3][:, :0]   →   zeros([n, 0])
 */
import type { Lowering } from "../../../../../passes/capabilities.js";

export const emptySliceAsZeros: Lowering = (b, call, { outputs: [{ shape, dtype }] }) =>
  call.op === "slice" && shape.includes(0) ? b.zeros(b.emit(call)[0].shape, dtype) : undefined;
