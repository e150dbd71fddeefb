/**
 * Puts a copy between an operator and an operand that it must not read directly.
 *
 *   EQUAL(x, x)                →   EQUAL(x, CAST(x)), as only ADD and MUL take one tensor twice
 *   AVERAGE_POOL_2D(PAD(x))    →   AVERAGE_POOL_2D(CAST(PAD(x))), or the zeros would become the pool's own padding
 *   PAD(PADV2(x))              →   PAD(CAST(PADV2(x))), or a convolution that takes in one would take both for zeros
 *   REDUCE_MAX(ADD(x, y))      →   REDUCE_MAX(CAST(ADD(x, y))), or the maximum would start from an element of one term
 */
import { type Editor, subgraphPass } from "../../../operators/edit.js";
import { isOneOf, isZeros, type Operator, operandsOf } from "../../../operators/graph.js";
import { repeatsOperand } from "../kernels.js";

const padsWithOthers = isOneOf("PADV2", "MIRROR_PAD");
/** A product with weights runs as a convolution. */
const isConvolution = isOneOf("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL");
const isExtremum = isOneOf("REDUCE_MAX", "REDUCE_MIN");
const isPoolOrSum = isOneOf("AVERAGE_POOL_2D", "MAX_POOL_2D", "ADD");

/** The accelerator turns a concatenation with zeros into a PAD. */
function padsWithZeros(operator: Operator | undefined): boolean {
  if (operator?.name !== "CONCATENATION") return operator?.name === "PAD";
  return operandsOf(operator).some(isZeros);
}

function mergesWrongly(editor: Editor, operator: Operator, slot: number): boolean {
  const producer = editor.producer(operator.inputs[slot]);
  if (isExtremum(operator)) return producer?.name === "ADD";
  if (padsWithOthers(producer)) return isConvolution(operator) || isPoolOrSum(operator) || padsWithZeros(operator);
  return padsWithZeros(producer) && isPoolOrSum(operator);
}

export const separateOperands = subgraphPass("separate operands", (editor) => {
  for (const operator of editor.operators) {
    const inputs = operator.inputs.map((x, slot) =>
      x && (repeatsOperand(operator, slot) || mergesWrongly(editor, operator, slot))
        ? editor.before(operator).copy(x)
        : x,
    );
    if (inputs.some((x, slot) => x !== operator.inputs[slot])) editor.update(operator, { inputs });
  }
});
