import { expect, test } from "vitest";
import { SizeChooser } from "../../src/tasks/samples/sizes.js";
import { buildModel } from "../harness/models.js";
import { random } from "../harness/tensors.js";
import { verify } from "./stand-ins.js";

function window(b, x, size: number, stride: number) {
  const attrs = { layout: "channels_first", strides: [stride], dilations: [1], pads: [0, 0], groups: 1 };
  return b.op("conv", [x, b.constant(random().uniform([1, 1, size])), b.vector([0], "float32")], attrs);
}

const taken = ({ cases }) => [...new Set(cases.flatMap(({ sizes, skipped }) => (skipped ? [] : sizes)))];

test("the least length follows from the windows, however long it is", async () => {
  const model = buildModel({ x: "float32[batch, 1, n]" }, (b, { x }) => ({
    y: window(b, window(b, x, 16, 1000), 17, 1),
  }));
  const [least] = new SizeChooser(model, undefined).candidates({ batch: 1, other: 1 });
  expect(Object.fromEntries(least)).toEqual({ batch: 1, n: 16 * 1000 + 16 });
  const result = await verify(model, model);
  expect(result.ok).toBe(true);
  expect(taken(result).length).toBeGreaterThan(2);
});

test("a length is tried at which a slice is not empty", async () => {
  const tail = (factor: number) =>
    buildModel({ x: "float32[1, n]" }, (b, { x }) => ({ y: b.mul(b.slice(x, 1, 20_000), factor) }));
  expect(await verify(tail(2), tail(3))).toMatchObject({ ok: false, differsAt: "n=40001" });
});

const joined = (first: string, second: string, axis: number) =>
  buildModel({ a: `float32[${first}]`, c: `float32[${second}]` }, (b, { a, c }) => ({ y: b.concat([a, c], axis) }));

test.each([
  ["a batch", "5, 4", "m, 4", 1, "m=5"],
  ["a state's batch", "2, 5, 4", "2, m, 4", 2, "m=5"],
  ["a length", "n, 11, 4", "m, t, 4", 2, "n=2, m=2, t=11"],
])("%s that one input fixes is given to the others", async (_, first, second, axis, sizes) => {
  const result = await verify(joined(first, second, axis), joined(first, second, axis));
  expect(result.ok).toBe(true);
  expect(taken(result)).toContain(sizes);
});

test("so is a batch that only the converted model fixes", async () => {
  const result = await verify(joined("n, 4", "m, 4", 1), joined("5, 4", "m, 4", 1));
  expect({ ok: result.ok, sizes: taken(result) }).toEqual({ ok: true, sizes: ["n=5, m=5"] });
});

test("common sizes that would make a huge input are left out", async () => {
  const single = buildModel({ x: "float32[1, h, w, d, 1000]" }, (b, { x }) => ({ y: b.reshape(x, [1000]) }));
  const result = await verify(single, single);
  expect({ ok: result.ok, sizes: taken(result) }).toEqual({ ok: true, sizes: ["h=1, w=1, d=1"] });
});

test("a long sample stays within the memory that its inner values take", async () => {
  const pairs = buildModel({ x: "float32[1, n]" }, (b, { x }) => ({ y: b.sum(b.mul(x, b.transpose(x, [1, 0])), [0]) }));
  const longest = Number(
    taken(await verify(pairs, pairs))
      .at(-1)
      .slice("n=".length),
  );
  expect(longest).toBeGreaterThanOrEqual(256);
  expect(longest).toBeLessThanOrEqual(2048);
});
