/** Every integer kernel that a profile lists, in the real runtime. */
import { describe, expect, test } from "vitest";
import { circleTarget } from "../../src/formats/circle/index.js";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { targetFor } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { interfaceOf } from "../../src/tasks/model-interface.js";
import { buildModel, interpretModel, randomFeed } from "../harness/models.js";
import { python } from "../harness/python.js";
import { decibels, inWidth, runInFloats, writeLowered } from "../quantization/harness.js";
import { LAYERS } from "../quantization/layers.js";

const tflite = async (device?, runner?: string) => ({
  format: "tflite",
  target: await targetFor({ device }),
  options: { device },
  runner,
});

const SETTINGS = {
  LiteRT: await tflite(),
  "LiteRT without XNNPACK": await tflite(undefined, "runtimes.run_without_delegate"),
  Micro: await tflite("micro", "devices.run_on_micro"),
  "Ethos-U": await tflite("ethos-u"),
  onert: { format: "circle", target: circleTarget, options: {} },
  "ONNX Runtime": { format: "onnx", target: onnxTarget, options: {} },
  TensorRT: { format: "onnx", target: onnxTarget, options: { device: "tensorrt" }, runner: "devices.run_for_tensorrt" },
};

/** What each width leaves of the signal at least, with weights of 8 bits. */
const LEAST_DECIBELS = { int8: 22, int16: 36 };

const RUNS = [...Object.keys(SETTINGS).map((name) => [name, "int8"]), ["Micro", "int16"], ["Ethos-U", "int16"]];

describe.each(RUNS)("%s in %s", (name, width) => {
  const setting = SETTINGS[name];
  test.each(LAYERS)("%s", async (_, model) => {
    const feeds = Array.from({ length: 8 }, (_, seed) => randomFeed(model, {}, seed + 1));
    const quantized = await inWidth(model, setting.target.capabilities(setting.options), feeds, width);
    const path = await writeLowered(quantized, setting);
    const seen = feeds.slice(0, 3);
    const { results } = await runInFloats(path, interfaceOf(quantized), seen, setting.runner);
    const want = seen.map((feed) => interpretModel(model, feed));
    const has8Bits =
      width === "int8" || (!interfaceOf(quantized).outputs[0].dtype.endsWith("16") && name === "Ethos-U");
    expect(decibels(results, want, "y")).toBeGreaterThan(LEAST_DECIBELS[has8Bits ? "int8" : "int16"]);
    if (name === "Ethos-U") expect(await python("devices.left_by_vela", path)).toEqual([]);
  });
});

describe.each(RUNS)("%s in %s takes a softmax of equal logits", (name, width) => {
  const setting = SETTINGS[name];
  test.each([511, 512, 5000, 65_535])("for %i classes", async (classes) => {
    const model = buildModel({ x: `float32[1, ${classes}]` }, (b, { x }) => ({ y: b.op("softmax", [x], { axis: 1 }) }));
    const logits = (first: number) => ({ x: Tensor.generate("float32", [1, classes], (i) => (i ? 0 : first)) });
    const feeds = [30, 0, 30, 0, 30, 0, 30, 0].map(logits);
    const quantized = await inWidth(model, setting.target.capabilities(setting.options), feeds, width);
    const path = await writeLowered(quantized, setting);
    const { results } = await runInFloats(path, interfaceOf(quantized), [logits(0)], setting.runner);
    const step = width === "int8" ? 2 ** -8 : 2 ** -15;
    expect(results[0].y.numbers().filter((share) => Math.abs(share - 1 / classes) > step)).toHaveLength(0);
  });
});
