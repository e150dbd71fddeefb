/** Infinities and NaN, in the runtimes whose kernels lose them. */
import { describe, expect, test } from "vitest";
import { circleTarget } from "../../src/formats/circle/index.js";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { savedModelTarget } from "../../src/formats/tensorflow/write/index.js";
import { targetFor } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { largestFinite } from "../../src/ops/recipes/special.js";
import { lstm } from "../devices/networks.js";
import { writeModel } from "../harness/files.js";
import { buildModel, interpretModel } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs } from "../harness/tensors.js";
import { weights } from "../ops/case.js";

const LARGEST = largestFinite("float32");

const RUNTIMES = {
  onert: { target: () => circleTarget, file: "model.circle" },
  Micro: { target: targetFor, file: "model.tflite", runner: "devices.run_on_micro", device: "micro" },
  LiteRT: { target: targetFor, file: "model.tflite" },
  "ONNX Runtime": { target: () => onnxTarget, file: "model.onnx" },
  TensorFlow: { target: () => savedModelTarget, file: "saved_model" },
  "LiteRT without XNNPACK": { target: targetFor, file: "model.tflite", runner: "runtimes.run_without_delegate" },
};

const BY_DEFAULT = Object.keys(RUNTIMES).filter((name) => !name.includes("without"));

const matrix = (elements: number[]) => Tensor.of("float32", [2, 4], elements);
const modelOf = (build) => buildModel({ x: "float32[2, 4]", y: "float32[2, 4]" }, build);

const feeds = [
  { x: matrix([1, -2, 5, 3, 4, 1, 2, -1]), y: matrix([0, 0, 1, 2, 0, 0, 0, 0]) },
  { x: matrix([1e30, -1e30, LARGEST, 3, 4, 1, 2, -1]), y: matrix([1e-30, 1e-30, 1, 2, 1, 0, 4, 0]) },
];

async function expectSourcesAnswers(model, runtime: string, allowExtremes: boolean, given = feeds) {
  const { target, file, runner, device } = RUNTIMES[runtime];
  const options = { device, allowExtremes };
  const run = await runFile(await writeModel(model, await target(options), file, options), given, { runner });
  const expected = given.map((feed) => interpretModel(model, feed));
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

const POOL = {
  layout: "channels_last",
  kernel: [2, 2],
  strides: [2, 2],
  dilations: [1, 1],
  pads: [0, 0, 0, 0],
  ceil: false,
};
const pooled = (b, op: string, x) => b.op(op, [b.reshape(x, [1, 2, 4, 1])], POOL);

/** From ordinary inputs. */
const making = modelOf((b, { x, y }) => {
  const masked = b.add(b.tanh(x), penalties(b, y, -Infinity));
  const root = b.sqrt(x);
  const rows = b.constant(Tensor.of("int64", [2, 1], [2, 2]));
  const nothing = b.full([3, 4], -Infinity);
  return {
    scaledQuotient: b.mul(b.div(x, y), 0.015),
    scaledLogarithm: b.mul(b.log(y), 0.5),
    exponential: b.mul(b.exp(b.mul(x, 30)), 0.5),
    masked,
    best: b.reduce("max", masked, [1]),
    bestOfWindows: pooled(b, "max_pool", b.log(b.mul(y, 0.5))),
    scattered: b.op("scatter_nd", [nothing, rows, x], { reduction: "max", negative: false }),
    floored: b.max(root, 1.5),
    capped: b.min(root, y),
    clipped: b.clip(root, 0.5, 1.5),
    largestRoot: b.reduce("max", root, [1]),
    raised: b.exp(root),
    meanOfWindows: pooled(b, "average_pool", root),
  };
});

describe.each(BY_DEFAULT)("with no flag, in %s", (runtime) => {
  test("a test finds infinities", () => expectSourcesAnswers(testing, runtime, false));
  test("what the model makes reaches its outputs", () => expectSourcesAnswers(making, runtime, false, [feeds[0]]));
});

const passing = modelOf((b, { x, y }) => {
  const dense = b.add(b.matmul(x, weights(b, [4, 8])), weights(b, [8]));
  const window = { layout: "channels_last", strides: [1, 1], dilations: [1, 1], pads: [0, 0, 0, 0], groups: 4 };
  return {
    larger: b.max(x, y),
    least: b.reduce("min", x, [1]),
    erf: b.op("erf", [x]),
    shares: b.op("softmax", [x], { axis: 1 }),
    activated: b.relu(dense),
    depthwise: b.op("conv", [b.reshape(x, [1, 1, 2, 4]), weights(b, [4, 1, 2, 1])], window),
    recurrent: lstm(b, b.unsqueeze(x, [1]), 4)[0],
  };
});

const unbounded = modelOf((b, { x, y }) => ({
  leaky: b.op("prelu", [x, b.constant(Tensor.of("float32", [4], [0.1, 0.2, 0.3, 0.4]))]),
  power: b.pow(x, b.add(y, 0.25)),
  mean: pooled(b, "average_pool", b.mul(x, 2)),
}));

describe.each(Object.keys(RUNTIMES))("with the flag, in %s", (runtime) => {
  const { y } = feeds[0];
  test("a test finds infinities", () => expectSourcesAnswers(testing, runtime, true));
  test("outputs keep them", () => expectSourcesAnswers(giving, runtime, true));
  test("a norm whose squares overflow gives zeros to the next layer", async () => {
    const model = modelOf((b, { x }) => {
      const normalized = b.mul(x, b.op("rsqrt", [b.add(b.mean(b.mul(x, x), [1], true), 1e-5)]));
      return { dense: b.matmul(normalized, weights(b, [4, 3])) };
    });
    await expectSourcesAnswers(model, runtime, true, [{ x: matrix([1e20, 1, 2, 3, 4, 1, 2, 3]), y }]);
  });
  test("an infinite input passes", () =>
    expectSourcesAnswers(unbounded, runtime, true, [{ x: matrix([Infinity, 1, 2, -Infinity, 4, 1, 2, 3]), y }]));
  test("a NaN in an input passes", () =>
    expectSourcesAnswers(passing, runtime, true, [{ x: matrix([1, -2, 5, 3, 4, Number.NaN, 2, -1]), y }]));
});

test.each(["onert", "Micro"])("a quotient that does not show gets no guard in %s", async (runtime) => {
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
