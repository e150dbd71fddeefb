/** Runtimes whose arithmetic stops at the largest float. */
import { describe, expect, test } from "vitest";
import { targetFor as circleFor } from "../../src/formats/circle/index.js";
import { targetFor } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { largestFinite } from "../../src/ops/recipes/special.js";
import { writeModel } from "../harness/files.js";
import { buildModel, interpretModel } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs } from "../harness/tensors.js";

const LARGEST = largestFinite("float32");

const RUNTIMES = {
  onert: { target: circleFor, file: "model.circle", runner: "runtimes.run" },
  Micro: { target: targetFor, file: "model.tflite", runner: "devices.run_on_micro", device: "micro" },
  "LiteRT without XNNPACK": { target: targetFor, file: "model.tflite", runner: "runtimes.run_without_delegate" },
};

const matrix = (elements: number[]) => Tensor.of("float32", [2, 4], elements);
const modelOf = (build) => buildModel({ x: "float32[2, 4]", y: "float32[2, 4]" }, build);

const feeds = [
  { x: matrix([1, -2, 5, 3, 4, 1, 2, -1]), y: matrix([0, 0, 1, 2, 0, 0, 0, 0]) },
  { x: matrix([1e30, -1e30, LARGEST, 3, 4, 1, 2, -1]), y: matrix([1e-30, 1e-30, 1, 2, 1, 0, 4, 0]) },
];

async function expectSourcesAnswers(model, runtime: string, allowExtremes: boolean) {
  const { target, file, runner, device } = RUNTIMES[runtime];
  const options = { device, allowExtremes };
  const run = await runFile(await writeModel(model, await target(options), file, options), feeds, { runner });
  const expected = feeds.map((feed) => interpretModel(model, feed));
  expectOutputs(run.results, expected, runtime);
  return run;
}

const penalties = (b, y, penalty: number) => b.select(b.equal(y, 0), b.scalar(penalty, "float32"), 0);

const testing = modelOf((b, { x, y }) => {
  const quotient = b.div(x, y);
  const shares = b.op("softmax", [b.add(b.tanh(x), penalties(b, y, -Infinity))], { axis: 1 });
  const sums = b.scan({ count: b.scalar(3), carried: [x], sliced: [] }, ({ carried: [sum] }) => ({
    carried: [b.sub(b.mul(sum, 0.5), quotient)],
    stacked: [],
  }));
  return {
    isInfinite: b.op("is_inf", [quotient]),
    isBelowAll: b.equal(b.mul(quotient, 0.5), -Infinity),
    isTrulyLowest: b.op("is_inf", [b.add(b.tanh(x), penalties(b, y, -LARGEST))]),
    safeShares: b.select(b.op("is_nan", [shares]), 0, shares),
    endsFinite: b.less(b.abs(sums.carried[0]), Infinity),
  };
});

const giving = modelOf((b, { x, y }) => {
  const masked = b.add(b.tanh(x), penalties(b, y, -Infinity));
  return {
    quotient: b.div(x, y),
    power: b.pow(x, 4),
    masked,
    best: b.reduce("max", masked, [1]),
    inverseRoot: b.op("rsqrt", [b.add(b.mul(x, x), 1)]),
  };
});

test.each(["onert", "Micro"])("a model that tests for infinity needs no flag in %s", (runtime) =>
  expectSourcesAnswers(testing, runtime, false),
);

describe.each(Object.keys(RUNTIMES))("with the flag, in %s", (runtime) => {
  test("a test finds infinities", () => expectSourcesAnswers(testing, runtime, true));
  test("outputs keep them", () => expectSourcesAnswers(giving, runtime, true));
});

test.each(["onert", "Micro"])("a model without such a test gets no guard in %s", async (runtime) => {
  const plain = modelOf((b, { x, y }) => ({ share: b.tanh(b.div(x, y)) }));
  const { ops } = await expectSourcesAnswers(plain, runtime, false);
  expect(ops).toEqual({ DIV: 1, TANH: 1 });
});

test("Micro's top-k gives masked scores as they are", async () => {
  const ranked = modelOf((b, { x, y }) => {
    const masked = b.select(b.equal(y, 0), -Infinity, b.tanh(x));
    const [values] = b.ops("top_k", [masked, b.scalar(3)], { axis: 1, largest: true });
    return { values };
  });
  await expectSourcesAnswers(ranked, "Micro", false);
});
