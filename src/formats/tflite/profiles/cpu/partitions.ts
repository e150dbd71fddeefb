/** How LiteRT shares a subgraph between its own kernels and XNNPACK, as far as the file tells. */
import { isOneOf, type Operator, type OperatorTensor, operandsOf } from "../../operators/graph.js";

/** The operators on floats that XNNPACK never takes, as we write them. */
// biome-ignore format: one list
const isNeverTaken = isOneOf(
  "ARG_MAX", "ARG_MIN", "ATAN2", "BROADCAST_TO", "CAST", "CONV_3D", "CUMSUM", "DYNAMIC_UPDATE_SLICE", "EQUAL", "FILL",
  "FLOOR_DIV", "FLOOR_MOD", "GATHER", "GATHER_ND", "IF", "LESS", "LESS_EQUAL", "LOCAL_RESPONSE_NORMALIZATION", "LOG",
  "LOG_SOFTMAX", "MIRROR_PAD", "NOT_EQUAL", "ONE_HOT", "PADV2", "POW", "RANGE", "REDUCE_PROD", "RESIZE_NEAREST_NEIGHBOR",
  "REVERSE_SEQUENCE", "REVERSE_V2", "SCATTER_ND", "SELECT_V2", "SHAPE", "SIGN", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE",
  "TOPK_V2", "WHILE",
);

export const isReduction = isOneOf("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN");

export const MOST_JOINED = 5;
const MOST_SPLIT = 4;
const MAX_RANK = 6;

const isHeld = ({ type, shape, quantization }: OperatorTensor) =>
  shape.length <= MAX_RANK && (type === "FLOAT32" || (!!quantization && (type === "INT8" || type === "UINT8")));

const isComputedSize = ({ type, data }: OperatorTensor) => type === "INT32" && !data;

export function runsInLiteRt(operator: Operator): boolean {
  if (isNeverTaken(operator) || !operator.outputs.every(isHeld) || operandsOf(operator).some(isComputedSize))
    return true;
  if (isReduction(operator)) return operandsOf(operator)[1].shape.length > 1;
  if (operator.name === "RESHAPE") return operator.inputs[1]?.type === "INT64";
  if (operator.name === "CONCATENATION") return operator.inputs.length > MOST_JOINED;
  return operator.name === "SPLIT" && operator.outputs.length > MOST_SPLIT;
}

/**
 * Numbers the partitions, which take turns between LiteRT and XNNPACK. Each operator joins the first one of its kind in
 * which its operands are ready.
 */
export function partitionsOf(operators: readonly Operator[], inLiteRt: ReadonlySet<Operator>): Map<Operator, number> {
  const partitions = new Map<Operator, number>();
  const readyIn = new Map<OperatorTensor, number>();
  for (const operator of operators) {
    const earliest = operandsOf(operator).reduce((last, x) => Math.max(last, readyIn.get(x) ?? 0), 0);
    const parity = inLiteRt.has(operator) === inLiteRt.has(operators[0]) ? 0 : 1;
    const partition = earliest % 2 === parity ? earliest : earliest + 1;
    partitions.set(operator, partition);
    for (const y of operator.outputs) readyIn.set(y, partition);
  }
  return partitions;
}
