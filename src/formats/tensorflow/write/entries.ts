/** The pieces that the table is made of. Its dtypes are those of TensorFlow's CPU kernels. */
import type { DType } from "../../../graph/dtype.js";
import type { Node, OpName } from "../../../graph/graph.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Attributes } from "./attributes.js";
import type { Entry } from "./function-writer.js";
import type { Op } from "./signatures.js";

/** For ops that sum: the kernels for 16-bit floats round after every step. */
export const PRECISE: readonly DType[] = ["float32", "float64"];

/** An op that is one TensorFlow node with the same operands. */
export function direct<K extends OpName>(
  op: Op,
  dtypes?: readonly DType[],
  attributes?: (attrs: Node<K>["attrs"]) => Attributes,
): Entry<K> {
  return { dtypes, write: (w, node) => w.op(op, node.inputs, attributes?.(node.attrs)) };
}

export const int = (value: number): Tensor => Tensor.scalar("int32", value);
export const ints = (values: readonly number[]): Tensor => Tensor.of("int32", [values.length], values);
