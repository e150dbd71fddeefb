/** Published models against ONNX Runtime, at two sizes each. `npm run test:models` fetches them first. */
import { beforeAll, describe, it } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { python } from "../harness/python.js";
import { expectSameAnswers, runFile } from "../harness/runtimes.js";
import { type Feed, random } from "../harness/tensors.js";

const TARGETS = ["tflite", "savedmodel"] as const;
const rng = random();
const filled = (shape: number[], value: number) => Tensor.generate("int64", shape, () => value);

function cachedStep(batch: number, length: number, past: number): Feed {
  const slots = [0, 1, 2, 3, 4, 5].flatMap((layer) => [`past.${layer}.key`, `past.${layer}.value`]);
  return {
    input_ids: rng.integers([batch, length], 0, 50000),
    attention_mask: filled([batch, past + length], 1),
    position_ids: Tensor.generate("int64", [batch, length], (i) => past + (i % length)),
    ...Object.fromEntries(slots.map((slot) => [slot, rng.uniform([batch, 12, past, 64])])),
  };
}

const MODELS: Record<string, { feeds: Feed[] }> = {
  minilm: {
    feeds: [
      [1, 9],
      [3, 40],
    ].map((shape) => ({
      input_ids: rng.integers(shape, 1000, 30000),
      attention_mask: Tensor.generate("int64", shape, (i) => i % shape[1] < shape[1] - 3 * Math.floor(i / shape[1])),
      token_type_ids: filled(shape, 0),
    })),
  },
  resnet18: {
    feeds: [
      [1, 3, 224, 224],
      [2, 3, 97, 160],
    ].map((shape) => ({ image: rng.uniform(shape) })),
  },
  distilgpt2: { feeds: [cachedStep(1, 5, 0), cachedStep(2, 1, 11)] },
  whisper: {
    feeds: [3, 8].map((length) => ({
      features: rng.uniform([1, 80, 3000]),
      tokens: rng.integers([1, length], 0, 50000),
    })),
  },
  piper: {
    // The first and the last scale are those of the noise.
    feeds: [11, 30].map((length) => ({
      input: rng.integers([1, length], 3, 60),
      input_lengths: filled([1], length),
      scales: Tensor.of("float32", [3], [0, 1, 0]),
    })),
  },
};

describe.each(Object.entries(MODELS))("%s", (name, { feeds }) => {
  const path = `.cache/models/${name}.onnx`;
  let expected: Feed[] = [];
  beforeAll(async () => {
    expected = (await runFile(path, feeds, { source: true })).results;
  });
  it.each(TARGETS)("matches on %s", async (target) => {
    await expectSameAnswers(path, target, feeds, { expected });
  });
});

/**
 * Kokoro's vocoder takes the phase of an oscillator's spectrum, also in bins where rounding noise alone decides between
 * π and -π. No two runtimes agree there, so the halves before and behind that point are compared apart.
 */
describe("kokoro", () => {
  const path = ".cache/models/kokoro.onnx";
  const [pitch, features, spectrum] = [
    "/encoder/F0_proj/Conv_output_0",
    "/decoder/decoder/generator/LeakyRelu_output_0",
    "/decoder/decoder/generator/Concat_3_output_0",
  ];
  const feeds = [6, 13].map((length) => ({
    input_ids: rng.integers([1, length], 43, 68),
    style: rng.uniform([1, 256], -0.2, 0.2),
    speed: Tensor.of("float32", [1], [1]),
  }));
  let known: Feed[] = [];
  const only = (names: string[]) =>
    known.map((values) => Object.fromEntries(names.map((name) => [name, values[name]])));
  beforeAll(async () => {
    const computed = await python("onnx_probe.values", path, [pitch, features, spectrum, "waveform"], feeds);
    known = feeds.map((feed, i) => ({ ...feed, ...computed[i] }));
  });

  it.each(TARGETS)("matches up to the oscillator on %s", async (target) => {
    const outputs = [pitch, features];
    await expectSameAnswers(path, target, feeds, { expected: only(outputs), options: { outputs } });
  });

  it.each(TARGETS)("matches from the oscillator's spectrum on, on %s", async (target) => {
    const inputs = [features, spectrum, "style"];
    await expectSameAnswers(path, target, only(inputs), { expected: only(["waveform"]), options: { inputs } });
  });
});
