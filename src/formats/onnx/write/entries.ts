/**
 * The pieces that the table is made of. Its dtypes are those that both the standard and ONNX Runtime's CPU kernels
 * take. Where a kernel has float32 and no float16, the runtime casts by itself.
 */
import { DTYPES, type DType } from "../../../graph/dtype.js";
import { type Node, type OpName, Value } from "../../../graph/graph.js";
import { Tensor } from "../../../graph/tensor.js";
import { dataTypes } from "../dtypes.js";
import type { Attributes, Entry, GraphWriter, Operand } from "./graph-writer.js";

export const SINGLE: readonly DType[] = ["float16", "float32"];
export const REAL: readonly DType[] = [...SINGLE, "float64"];
export const COMMON: readonly DType[] = [...REAL, "int32", "int64"];

/** What ops that only move elements take. */
export const movable = (opset: number): readonly DType[] =>
  DTYPES.filter((dtype) => dtype !== "bfloat16" || opset >= 13);

/** An op that is one ONNX node with the same operands and results. */
export function direct<K extends OpName>(
  type: string,
  dtypes: readonly DType[],
  attributes?: (attrs: Node<K>["attrs"]) => Attributes,
): Entry<K> {
  return { dtypes, write: (w, node) => w.emit(type, node.inputs, node.outputs, attributes?.(node.attrs)) };
}

export const since = <T>(first: number, opset: number, entry: T): T | undefined => (opset >= first ? entry : undefined);

export const ints = (values: readonly (number | bigint)[]): Tensor => Tensor.of("int64", [values.length], values);

export function castTo(w: GraphWriter, x: Value, dtype: DType): Operand {
  if (x.dtype === dtype) return x;
  if (x.constant) return Tensor.of(dtype, x.constant.shape, x.constant.data);
  return w.step("Cast", [x], { dtype, shape: x.shape }, { to: dataTypes[dtype] });
}

/** Emits an op whose list of integers was an attribute until opset `moved`, and is the second operand since. */
export function withList(
  w: GraphWriter,
  [type, moved]: readonly [string, number],
  x: Operand,
  [name, list]: readonly [string, readonly number[]],
  outputs: readonly Value[],
  attributes?: Attributes,
): void {
  if (w.opset >= moved) w.emit(type, [x, ints(list)], outputs, attributes);
  else w.emit(type, [x], outputs, { ...attributes, [name]: list });
}

export function squeeze(w: GraphWriter, x: Operand, axes: readonly number[], result: Value): void {
  withList(w, ["Squeeze", 13], x, ["axes", axes], [result]);
}

export function unsqueeze(w: GraphWriter, x: Operand, axes: readonly number[], result: Value): void {
  withList(w, ["Unsqueeze", 13], x, ["axes", axes], [result]);
}

/** `x` with a first axis of size 1. */
export function stackOfOne(w: GraphWriter, x: Value): Operand {
  if (x.constant) return x.constant.reshape([1, ...x.constant.shape]);
  const result = new Value({ dtype: x.dtype, shape: [1, ...x.shape] });
  unsqueeze(w, x, [0], result);
  return result;
}

const BEFORE_START = -(2n ** 63n);

export function reverse(w: GraphWriter, x: Operand, axes: readonly number[], result: Value): void {
  const [last, end] = [-1n, BEFORE_START].map((bound) => ints(axes.map(() => bound)));
  w.emit("Slice", [x, last, end, ints(axes), last], [result]);
}
