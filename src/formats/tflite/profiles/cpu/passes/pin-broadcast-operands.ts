/**
 * After a call at which an operand was as large as the result, XNNPACK goes on writing the result over it, also at
 * sizes where the operand is smaller. It does not if an operator outside its partition reads that operand too.
 *
 *   ADD(x[n, 1], y[n, m])   →   SHAPE(x); ADD(x, y)
 *
 * An empty operand is as large as its empty result. XNNPACK decides anew only when some tensor grows past what it had, so
 * that does harm where another size can grow meanwhile. With one size it does so only from an empty first call to a size
 * of 1, which the file declares, and that is left to `allowEmpty`. The same holds for the levels that a DEQUANTIZE widens.
 */
import type { Node, OpName } from "../../../../../graph/graph.js";
import { isStatic, repeated, type Shape, sameShape } from "../../../../../graph/shape.js";
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type OperatorPass, operandsOf } from "../../../operators/graph.js";
import { pinner } from "../../../operators/pin.js";
import { isFloatBinary } from "../broadcasts.js";
import { hasIndependentSizes } from "../late-sizes.js";

/** Whether `operand` has as many elements as `result` at some sizes, and fewer at others. */
function sometimesAsLarge(operand: Shape, result: Shape, emptyCounts: boolean): boolean {
  const own = [...repeated(1, result.length - operand.length), ...operand];
  if (sameShape(own, result)) return false;
  if (emptyCounts && !isStatic(own)) return true;
  return result.every((size, axis) => typeof size !== "number" || size === 1 || own[axis] !== 1);
}

const ARITHMETIC = new Set<OpName>(["add", "sub", "mul", "div", "floor_div", "mod", "pow", "max", "min"]);

/** Whether an operand takes as many bytes as the result only when both are empty. */
export function outgrowsOperandUnlessEmpty({ op, inputs, outputs: [y] }: Node): boolean {
  if (op === "dequantize") return !isStatic(y.shape);
  if (!ARITHMETIC.has(op) || y.dtype !== "float32") return false;
  const computed = inputs.filter(({ producer }) => producer);
  return computed.some(
    ({ shape }) => sometimesAsLarge(shape, y.shape, true) && !sometimesAsLarge(shape, y.shape, false),
  );
}

export const pinBroadcastOperands = (allowEmpty: boolean): OperatorPass =>
  subgraphPass("pin broadcast operands", (editor) => {
    const pin = pinner(editor);
    const emptyCounts = allowEmpty || hasIndependentSizes(editor.subgraph);
    for (const operator of editor.operators.filter(isFloatBinary)) {
      for (const operand of operandsOf(operator)) {
        if (editor.producer(operand) && sometimesAsLarge(operand.shape, operator.outputs[0].shape, emptyCounts))
          pin(operand, operator);
      }
    }
    for (const operator of emptyCounts ? editor.operators.filter(isOneOf("DEQUANTIZE")) : []) {
      const [levels] = operandsOf(operator);
      if (editor.producer(levels) && !isStatic(levels.shape)) pin(levels, operator);
    }
  });
