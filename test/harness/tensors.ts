import { expect } from "vitest";
import { type DType, isFloat, isUnsigned } from "../../src/graph/dtype.js";
import { Tensor } from "../../src/graph/tensor.js";

export type Feed = Record<string, Tensor>;

/** Seeded random tensors. */
export function random(seed = 1) {
  let state = seed;
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
  const uniform = (shape: readonly number[], low = -1, high = 1, dtype: DType = "float32") =>
    Tensor.generate(dtype, shape, () => low + next() * (high - low));
  /** From `low` up to, and not including, `high`. */
  const integers = (shape: readonly number[], low: number, high: number, dtype: DType = "int64") =>
    Tensor.generate(dtype, shape, () => low + Math.floor(next() * (high - low)));
  /** Small values of any numeric or boolean dtype. */
  const tensor = (shape: readonly number[], dtype: DType = "float32") => {
    if (isFloat(dtype)) return uniform(shape, -1, 1, dtype);
    return dtype === "bool" ? integers(shape, 0, 2, dtype) : integers(shape, isUnsigned(dtype) ? 0 : -9, 10, dtype);
  };
  return { next, uniform, integers, tensor };
}

/** Floats may differ by `tolerance` of the largest expected value plus ten times that of their own; others not at all. */
export function expectClose(got: Tensor, want: Tensor, label = "", tolerance = 1e-4): void {
  expect(got && `${got.dtype}[${got.shape}]`, label).toBe(`${want.dtype}[${want.shape}]`);
  if (!isFloat(want.dtype)) {
    expect([...got.data], label).toEqual([...want.data]);
    return;
  }
  const [xs, ys] = [got.numbers(), want.numbers()];
  const scale = ys.reduce((most, y) => (Number.isFinite(y) ? Math.max(most, Math.abs(y)) : most), 0.01);
  const close = (x, y) =>
    Number.isFinite(y) ? Math.abs(x - y) <= tolerance * (scale + 10 * Math.abs(y)) : Object.is(x, y);
  const index = ys.findIndex((y, i) => !close(xs[i], y));
  expect(index, `${label}: element ${index} is ${xs[index]}, expected ${ys[index]}`).toBe(-1);
}

export function expectOutputs(got: readonly Feed[], want: readonly Feed[], label = "", tolerance?: number): void {
  expect(got.length, label).toBe(want.length);
  for (const [i, outputs] of want.entries()) {
    expect(Object.keys(got[i]).sort(), label).toEqual(Object.keys(outputs).sort());
    for (const [name, tensor] of Object.entries(outputs)) {
      expectClose(got[i][name], tensor, `${label} feed ${i}, ${name}`, tolerance);
    }
  }
}
