import { getFloat16 } from "@petamoriken/float16";
import { expect, test } from "vitest";
import { InvalidModelError } from "../../src/graph/errors.js";
import { Tensor } from "../../src/graph/tensor.js";

test("unaligned bytes are read, and written as the same view", () => {
  const bytes = Uint8Array.of(9, 0, 0, 128, 63, 0, 0, 0, 192).subarray(1);
  const tensor = Tensor.fromBytes("float32", [2], bytes);
  expect(tensor.numbers()).toEqual([1, -2]);
  expect(tensor.reshape([2, 1]).bytes()).toBe(bytes);
});

test.each([
  ["float16", [1, 1 + 2 ** -11, 65520], [1, 1, Infinity], [0x3c00, 0x3c00, 0x7c00]],
  ["bfloat16", [1, 1 + 2 ** -8, 1 + 3 * 2 ** -8], [1, 1, 1 + 2 ** -6], [0x3f80, 0x3f80, 0x3f82]],
])("%s rounds ties to even", (dtype, given, held, bits) => {
  const tensor = Tensor.of(dtype, [3], given);
  expect(tensor.numbers()).toEqual(held);
  expect([...new Uint16Array(tensor.bytes().buffer)]).toEqual(bits);
  expect(Tensor.fromBytes(dtype, [3], tensor.bytes()).numbers()).toEqual(held);
});

test("values convert as in C", () => {
  expect(Tensor.of("int8", [3], [-1.9, 200, 2n ** 60n + 5n]).numbers()).toEqual([-1, -56, 5]);
  expect([...Tensor.of("uint64", [1], [-1]).data]).toEqual([2n ** 64n - 1n]);
});

test("a shape that does not suit the data is an error in the model", () => {
  expect(() => Tensor.fromBytes("int32", [3], new Uint8Array(8))).toThrow("needs 3 values, but has 2");
  expect(() => Tensor.fromBytes("int32", [-1, -2], new Uint8Array(8))).toThrow(InvalidModelError);
});

test("every float16 is read as the library reads it, and written back as it was", () => {
  const bits = Uint16Array.from({ length: 2 ** 16 }, (_, i) => i);
  const view = new DataView(bits.buffer);
  const values = Tensor.fromBytes("float16", [bits.length], new Uint8Array(bits.buffer)).numbers();
  const written = new Uint16Array(Tensor.of("float16", [bits.length], values).bytes().buffer);
  expect(values.findIndex((value, i) => !Object.is(value, getFloat16(view, 2 * i, true)))).toBe(-1);
  expect(written.findIndex((half, i) => half !== i && !Number.isNaN(values[i]))).toBe(-1);
});
