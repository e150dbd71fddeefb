/**
 * After a WHILE that runs no iteration, `onert` fails the next call. So an IF makes the first test.
 *
 *   while(c, x)   →   if(c, while(true, x), x)
 */
import { whileOperands } from "../../../ops/control.js";
import type { Lowering } from "../../../passes/capabilities.js";

export const guardLoop: Lowering = (b, call) => {
  if (call.op !== "while" || call.inputs[0].constant) return undefined;
  const { condition, initial } = whileOperands(call.inputs, call.attrs);
  return b.if(
    condition,
    () => b.copy({ ...call, inputs: call.inputs.with(0, b.scalar(true, "bool")) }),
    () => initial,
  );
};
