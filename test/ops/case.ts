/** Small graphs of core ops. Each family's table is replayed on every target, against the interpreter. */
import type { DType } from "../../src/graph/dtype.js";
import type { Value } from "../../src/graph/graph.js";
import { Tensor } from "../../src/graph/tensor.js";
import type { Builder } from "../../src/ops/builder/builder.js";
import { random } from "../harness/tensors.js";

/**
 * A type such as `float32[n, 4]`, for small random values; a type with the range of its values; or the values.
 * The sizes `n`, `m` and `k` are dynamic, and `z` is a dynamic size that is 0 in one of the runs.
 */
export type Input = string | readonly [type: string, low: number, high: number] | Tensor;

export interface Case {
  readonly name: string;
  readonly inputs: readonly Input[];
  build(b: Builder, ...inputs: Value[]): Value | readonly Value[];
}

export const graph = (name: string, inputs: readonly Input[], build: Case["build"]): Case => ({ name, inputs, build });

export const values = (
  dtype: DType,
  elements: readonly (number | bigint | string | boolean)[],
  shape = [elements.length],
) => Tensor.of(dtype, shape, elements);

/** Random constants, which differ from one shape to another. */
export const weights = (b: Builder, shape: readonly number[], dtype: DType = "float32"): Value =>
  b.constant(random(shape.reduce((seed, size) => seed * 31 + size, 7)).tensor(shape, dtype));

export const EVERYDAY_NUMBERS = ["float32", "int32", "int64", "int8", "uint8"] as const;
export const EVERYDAY = [...EVERYDAY_NUMBERS, "bool"] as const;
