/** What a runtime's thread and its owner say to each other. Each request gets one reply. */
import type { DType } from "../../graph/dtype.js";
import { Tensor } from "../../graph/tensor.js";
import type { Tensors } from "../engine.js";

export interface PackedTensor {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly data: Uint8Array | string[];
}

export type Request<Job> =
  | { readonly call: "load"; readonly job: Job; readonly wasm: Uint8Array }
  | { readonly call: "run"; readonly feed: PackedTensor[] }
  | { readonly call: "time"; readonly feed: PackedTensor[]; readonly calls: number };

export interface Results {
  load: { readonly engine: string; readonly inputs: readonly string[] };
  run: PackedTensor[];
  time: number[];
}

/** After a crash, such as a trap or an abort, the runtime's memory is not to be trusted. */
export type Reply<Result> = { readonly result: Result } | { readonly error: string; readonly crashed: boolean };

export function pack(tensors: Tensors): PackedTensor[] {
  return [...tensors].map(([name, tensor]) => ({
    name,
    dtype: tensor.dtype,
    shape: tensor.shape,
    data: tensor.dtype === "string" ? Array.from(tensor.data, String) : tensor.bytes(),
  }));
}

export function unpack(packed: readonly PackedTensor[]): Tensors {
  return new Map(
    packed.map(({ name, dtype, shape, data }) => [
      name,
      Array.isArray(data) ? Tensor.of(dtype, shape, data) : Tensor.fromBytes(dtype, shape, data),
    ]),
  );
}
