/**
 * Puts a copy between an operator and an operand that it must not read directly.
 *
 *   EQUAL(x, x)                →   EQUAL(x, CAST(x)), as only ADD and MUL take one tensor twice
 *   AVERAGE_POOL_2D(PAD(x))    →   AVERAGE_POOL_2D(CAST(PAD(x))), or the zeros would become the pool's own padding
 *   PAD(PADV2(x))              →   PAD(CAST(PADV2(x))), or a convolution that takes in one would take both for zeros
 *   REDUCE_MAX(ADD(x, y))      →   REDUCE_MAX(CAST(ADD(x, y))), or the maximum would start from an element of one term
 *   CONV_2D(ADD(x, -1e7))      →   CONV_2D(CAST(ADD(x, -1e7))), or the shift would go into the bias; likewise behind a layer
 */
import { isModerateFactor, isSmallShift } from "../../../../../passes/rounding.js";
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

/** The constant of an ADD or MUL, if it is one number or one for each channel. A layer on either side would take that in. */
function channelConstant(operator: Operator | undefined): number[] | undefined {
  if (operator?.name !== "ADD" && operator?.name !== "MUL") return undefined;
  const data = operandsOf(operator).find((x) => x.data && x.type === "FLOAT32")?.data;
  return data?.size === (data?.shape.at(-1) ?? 1) ? data?.numbers() : undefined;
}

/** Whether it shifts or scales so far that a layer which took it in would lose digits or overflow. */
function movesFar(operator: Operator | undefined): boolean {
  const isNear = operator?.name === "ADD" ? isSmallShift : isModerateFactor;
  return channelConstant(operator)?.some((n) => n !== 0 && !isNear(n, "float32")) ?? false;
}

/** A nearer shift or scale may itself become a part of a layer. */
const mayBeLayer = (operator: Operator | undefined) =>
  isConvolution(operator) || operator?.name === "TRANSPOSE_CONV" || !!channelConstant(operator);

function mergesWrongly(editor: Editor, operator: Operator, slot: number): boolean {
  const producer = editor.producer(operator.inputs[slot]);
  if (movesFar(operator) && mayBeLayer(producer)) return true;
  if (movesFar(producer) && mayBeLayer(operator)) return true;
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
