import type { Tensor } from "../graph/tensor.js";

/** The attribute values that both ONNX and TensorFlow have. Plain numbers are integers. */
export type BasicAttribute =
  | number
  | bigint
  | boolean
  | string
  | readonly (number | bigint)[]
  | { readonly float: number }
  | { readonly floats: readonly number[] }
  | Tensor;
