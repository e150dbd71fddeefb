/** LiteRT plans its memory anew in the midst of a call where it learns a size only then, even one that never changes. */
import * as D from "../../../../graph/dim.js";
import { isStatic } from "../../../../graph/shape.js";
import { keysOf } from "../../../../passes/empties/emptiness.js";
import { isOneOf, type Operator, type OperatorTensor, operandsOf, type Subgraph } from "../../operators/graph.js";

/** Their result's size follows from the values of the operands after the first. */
// biome-ignore format: one list
const sizesAnOperand = isOneOf(
  "RESHAPE", "SLICE", "STRIDED_SLICE", "BROADCAST_TO", "TILE", "PAD", "PADV2", "MIRROR_PAD", "TOPK_V2", "ONE_HOT",
  "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_MIN", "UNSORTED_SEGMENT_PROD",
);

/** The operands whose values decide the size of the result. */
export function sizingOperands(operator: Operator): OperatorTensor[] {
  const operands = operandsOf(operator);
  if (sizesAnOperand(operator)) return operands.slice(1);
  if (operator.name === "FILL") return operands.slice(0, 1);
  if (operator.name === "RANGE" || operator.name === "WHERE") return operands;
  return [];
}

function isSizedLate(operator: Operator): boolean {
  if (!operator.outputs.every(({ shape }) => isStatic(shape))) return true;
  return sizingOperands(operator).some(({ data }) => !data);
}

export const hasLateSizes = ({ operators }: Subgraph): boolean => operators.some(isSizedLate);

/** Whether one size may grow while another shrinks. */
export function hasIndependentSizes({ tensors }: Subgraph): boolean {
  const sizes = tensors.flatMap(({ shape }) => shape);
  const names = new Set(sizes.flatMap(keysOf));
  return names.size > 1 || !sizes.every(D.isKnown);
}
