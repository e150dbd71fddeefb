/** Tensors as nested JSON arrays. */
import { UsageError } from "../../graph/errors.js";
import { countOf } from "../../graph/tensor.js";
import type { Nested, TensorData } from "./inputs.js";

/** Strings, and the numbers that `JSON.parse` would round or reject: long integers, and Python's NaN and Infinity. */
const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\w.+-])(-?\d{16,}(?![\d.eE])|NaN|-?Infinity)/g;

/** Parses JSON, and gives those numbers as strings. */
export function readJson(bytes: Uint8Array, label: string): unknown {
  const text = new TextDecoder().decode(bytes);
  try {
    return JSON.parse(text.replace(tokens, (token, number?: string) => (number ? `"${number}"` : token)));
  } catch (error) {
    throw new UsageError(`${label} is not a .npz, .npy or UTF-8 JSON file: ${(error as Error).message}`);
  }
}

/** An integer that a JavaScript number cannot hold becomes a string. */
export function toJson({ dtype, shape, data }: TensorData): Omit<TensorData, "data"> & { data: Nested } {
  const element = (value: TensorData["data"][number]) => {
    if (typeof value !== "bigint") return dtype === "bool" ? Boolean(value) : value;
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  };
  const nest = (axis: number, offset: number): Nested => {
    if (axis === shape.length) return element(data[offset]);
    const stride = countOf(shape.slice(axis + 1));
    return Array.from({ length: shape[axis] }, (_, index) => nest(axis + 1, offset + index * stride));
  };
  return { dtype, shape, data: nest(0, 0) };
}
