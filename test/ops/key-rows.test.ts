import fc from "fast-check";
import { expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { firstRows, lastRows } from "../../src/ops/features/key-rows.js";

test.each([
  ["string", fc.string({ unit: fc.constantFrom("a", "b", "é", "🙂"), maxLength: 3 })],
  ["int64", fc.constantFrom(0n, 1n, -1n, 2n ** 32n, 2n ** 32n + 1n, -(2n ** 63n))],
  ["int32", fc.integer({ min: -20, max: 20 })],
  ["float32", fc.constantFrom(0, -0, 1.5, Number.NaN, Infinity)],
])("rows of equal %s keys are those that a Map finds", (dtype, key) => {
  const agrees = fc.property(fc.array(key, { maxLength: 60 }), (keys) => {
    const tensor = Tensor.of(dtype, [keys.length], keys);
    expect([...firstRows(tensor)]).toEqual(keys.map((each) => keys.findIndex((other) => [other].includes(each))));
    expect([...lastRows(tensor)]).toEqual([...new Map(keys.map((each, row) => [each, row])).values()]);
  });
  fc.assert(agrees, { seed: 1 });
});
