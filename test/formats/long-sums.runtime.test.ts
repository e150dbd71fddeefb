/** Terms that are alike all round the same way, so a kernel that adds them in turn loses the most digits on those. */
import { describe, expect, it } from "vitest";
import { circleTarget } from "../../src/formats/circle/index.js";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { savedModelTarget } from "../../src/formats/tensorflow/write/index.js";
import { tfliteTarget } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { prepare } from "../../src/passes/pipeline.js";
import { FILE_NAMES, writeModel } from "../harness/files.js";
import { buildModel, countOps } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";

const TARGETS = { onnx: onnxTarget, savedmodel: savedModelTarget, tflite: tfliteTarget, circle: circleTarget };
const PRIME = 48017;
const TERM = Math.fround(0.1);

const sums = (shape: string) =>
  buildModel({ x: `float32[${shape}]` }, (b, { x }) => ({ sum: b.sum(x, [1]), mean: b.mean(x, [1], true) }));

async function resultsOf(target: string, shape: string, inputs: Tensor[], options = {}) {
  const path = await writeModel(sums(shape), TARGETS[target], FILE_NAMES[target], options);
  const { results } = await runFile(
    path,
    inputs.map((x) => ({ x })),
  );
  return results;
}

async function expectDigits(target: string, shape: string, sizes: number[][], options = {}) {
  const inputs = sizes.map((size) => Tensor.generate("float32", size, () => TERM));
  for (const [i, { sum, mean }] of (await resultsOf(target, shape, inputs, options)).entries()) {
    const ratios = [...sum.numbers().map((y) => y / sizes[i][1]), ...mean.numbers()].map((y) => y / TERM);
    for (const ratio of ratios) expect(Math.abs(ratio - 1)).toBeLessThan(1e-5);
  }
}

describe.each(Object.keys(TARGETS))("on %s", (target) => {
  it.each([
    ["a fixed axis", "2, 48000, 3", [2, 48000, 3]],
    ["a prime axis", `n, ${PRIME}, 3`, [2, PRIME, 3]],
    ["a prime last axis", `2, ${PRIME}`, [2, PRIME]],
    ["a fixed axis between dynamic ones", "n, 48000, m", [2, 48000, 3]],
  ])("a sum along %s keeps its digits", (_, shape, size) => expectDigits(target, shape, [size]));

  it("the mean of a large image keeps its digits", async () => {
    const model = buildModel({ x: "float32[1, 600, 600, 4]" }, (b, { x }) => ({ y: b.mean(x, [1, 2]) }));
    const path = await writeModel(model, TARGETS[target], FILE_NAMES[target]);
    const { results } = await runFile(path, [{ x: Tensor.generate("float32", [1, 600, 600, 4], () => TERM) }]);
    for (const y of results[0].y.numbers()) expect(Math.abs(y / TERM - 1)).toBeLessThan(2e-5);
  });

  it("a sum along a dynamic axis keeps its digits with the flag", () => {
    const sizes = [PRIME, 1, 7].map((length) => [2, length, 3]);
    return expectDigits(target, "2, length, 3", sizes, { allowExtremes: true });
  });

  it("a mean along a prime axis keeps an infinity with the flag", async () => {
    const x = Tensor.generate("float32", [1, PRIME], (i) => (i === 5 ? Infinity : 1));
    const [{ mean }] = await resultsOf(target, `1, ${PRIME}`, [x], { allowExtremes: true });
    expect(mean.numbers()).toEqual([Infinity]);
  });

  it("a dynamic sum with the flag keeps infinities, NaN, huge terms and a lone term", async () => {
    const rows = [Infinity, Number.NaN, 2 ** 127, 1];
    const x = Tensor.generate("float32", [4, 1000], (i) => (i % 1000 === 0 ? rows[i / 1000] : 0));
    const [{ sum }] = await resultsOf(target, "4, length", [x], { allowExtremes: true });
    expect(sum.numbers()).toEqual(rows);
  });
});

const lowered = (shape: string, options = {}) => prepare(sums(shape), tfliteTarget.capabilities(options), options);

it("the summary names the flag for a dynamic axis", () => {
  expect(lowered("2, length").notes).toContainEqual(expect.stringMatching(/lose digits.*--allow-extremes/));
  expect(lowered("2, length", { allowExtremes: true }).notes.join()).not.toMatch(/--allow-extremes/);
  expect(lowered(`n, ${PRIME}`).notes.join()).not.toMatch(/lose digits/);
});

it("a layer's width stays whole", () => {
  expect(countOps(lowered("n, 4096").graph)).toEqual({ reduce_sum: 1, reduce_mean: 1 });
});
