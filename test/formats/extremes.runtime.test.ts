/** With `allowExtremes`, huge values and infinities may stand anywhere, also behind a layer. */
import { expect, test } from "vitest";
import { targetFor } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { writeModel } from "../harness/files.js";
import { buildModel, randomFeed } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectRunsOn, RUNTIME_TARGETS } from "../passes/on-targets.js";

const POOL = {
  layout: "channels_first",
  kernel: [2, 2],
  strides: [2, 2],
  dilations: [1, 1],
  pads: [0, 0, 0, 0],
  ceil: false,
};

const DOUBLING = Tensor.generate("float32", [4, 4], (i) => (i % 5 === 0 ? 2 : 0));

const inputs = {
  logits: "float32[n, 4]",
  powers: "float32[n, 4]",
  squares: "float32[n, 4]",
  image: "float32[n, 32, 4, 4]",
};

const model = buildModel(inputs, (b, { logits, powers, squares, image }) => {
  const doubled = (x) => b.matmul(x, b.constant(DOUBLING));
  return {
    gates: b.sigmoid(doubled(logits)),
    exponentials: b.log(b.op("exp", [doubled(powers)])),
    roots: b.log(b.sqrt(doubled(squares))),
    maxima: b.op("max_pool", [image], POOL),
  };
});

const rows = (n: number, row: number[]) => Tensor.generate("float32", [n, 4], (i) => row[i % 4]);

const feeds = [1, 3].map((n) => ({
  logits: rows(n, [-1e37, -1e30, 0.5, 1e30]),
  powers: rows(n, [-1, 1, 44.2, 44.35]),
  squares: rows(n, [1, 1e30, 1e38, 1.6e38]),
  image: Tensor.generate("float32", [n, 32, 4, 4], (i) => (i % 16 < 9 ? -Infinity : -i)),
}));

test.each(RUNTIME_TARGETS)("on %s", (target) => expectRunsOn(target, model, feeds, { allowExtremes: true }));

test("a device that it cannot guard refuses it", async () => {
  await expect(targetFor({ device: "gpu", allowExtremes: true })).rejects.toThrow(/--allow-extremes.*--device gpu/);
});

const gated = buildModel({ x: "float32[n, 4]" }, (b, { x }) => {
  const logits = b.matmul(x, b.constant(DOUBLING));
  const [input, forget, cell, output] = b.split(logits, 1, 4);
  const state = b.add(b.sigmoid(forget), b.mul(b.sigmoid(input), b.tanh(cell)));
  return { hidden: b.mul(b.sigmoid(output), b.tanh(state)), chances: b.sigmoid(logits) };
});

const markers = [1, 3].map((n) => ({ x: rows(n, [1e30, -1e37, -1e30, 1e27]) }));

test.each(RUNTIME_TARGETS)("huge gates need no flag, on %s", (target) => expectRunsOn(target, gated, markers));

test.each(["runtimes.run", "runtimes.run_without_delegate"])("their bounds keep a NaN, in %s", async (runner) => {
  const path = await writeModel(gated, await targetFor({}), "model.tflite");
  const { results } = await runFile(path, [{ x: rows(3, new Array(4).fill(Number.NaN)) }], { runner });
  for (const y of Object.values(results[0])) expect(y.numbers().every(Number.isNaN)).toBe(true);
});

/** A maximum of nothing but masked elements is -∞, which a model may test for. */
const masked = buildModel({ x: "float32[n, 32, 4, 4]", kept: "bool[4, 4]" }, (b, { x, kept }) => ({
  replaced: b.op("max_pool", [b.select(kept, x, -Infinity)], POOL),
  shifted: b.op("max_pool", [b.add(x, b.select(kept, b.scalar(0, "float32"), -Infinity))], POOL),
}));

const maskedFeeds = [1, 3].map((n) => ({
  ...randomFeed(masked, { n }, n),
  kept: Tensor.generate("bool", [4, 4], (i) => i < 3 * n),
}));

test.each(RUNTIME_TARGETS)("a masked pool needs no flag, on %s", (target) => expectRunsOn(target, masked, maskedFeeds));

const chosen = buildModel({ x: "float32[n, 4]", y: "float32[n, 1]", kept: "bool[4]" }, (b, { x, y, kept }) => ({
  quotients: b.div(3, b.select(kept, x, y)),
  angles: b.op("atan2", [b.neg(b.select(kept, x, 2)), b.scalar(-1, "float32")]),
}));

const chosenFeeds = [1, 3].map((n) => ({
  x: rows(n, [-0, 0, -5, 4]),
  y: Tensor.generate("float32", [n, 1], () => -0),
  kept: Tensor.generate("bool", [4], (i) => i < n),
}));

test("a selection keeps the sign of a zero in ONNX Runtime", () => expectRunsOn("onnx", chosen, chosenFeeds));
