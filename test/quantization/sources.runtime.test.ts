import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { indices } from "../../src/graph/shape.js";
import { Tensor } from "../../src/graph/tensor.js";
import { convert } from "../../src/index.js";
import { scratch } from "../harness/files.js";
import { buildModel, interpretModel } from "../harness/models.js";
import { python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";
import { random } from "../harness/tensors.js";
import { decibels, runInFloats } from "./harness.js";
import { conv } from "./layers.js";
import { classifier, quantized, sequences, sourceOf } from "./models.js";

const made = (name: string, ...args) => python(`quantized_sources.${name}`, ...args);
const byOnnxRuntime = async (form: string, weights: string) =>
  made("by_onnx_runtime", await sourceOf(classifier), scratch(), form, weights);
const feeds = indices(8).map((seed) => ({ x: random(7919 * (seed + 1)).uniform([1, 8, 8, 3], -1, 1) }));
const converted = (source: string, to: string, options = {}) =>
  convert(source, { output: join(scratch(), `model.${to}`), ...options });

describe.each([
  ["pairs of ONNX", () => byOnnxRuntime("QDQ", "QInt8"), 5],
  ["pairs of ONNX with uint8 weights", () => byOnnxRuntime("QDQ", "QUInt8"), 5],
  ["fake quantisation", () => made("trained_with_roundings", scratch()), 3],
  ["int8 TFLite", () => made("int8_tflite", scratch()), 3],
])("a source with %s", (_, make, layers) => {
  let source: Promise<string>;

  test.each(["tflite", "circle", "onnx"])("stays quantised in %s", async (to) => {
    source ??= make();
    const want = await runFile(await source, feeds, { source: true });
    const { output } = await converted(await source, to);
    const { results, ops } = await runFile(output, feeds);
    expect(decibels(results, want.results, "y")).toBeGreaterThan(30);
    if (to === "onnx") expect([ops.QuantizeLinear > layers, ops.Round]).toEqual([true, undefined]);
    else {
      const { INT8 = 0, UINT8 = 0, FLOAT32 = 0 } = await made("layer_types", output);
      // onert's dense layer takes no scale for each channel.
      expect(FLOAT32).toBeLessThanOrEqual(to === "circle" ? 1 : 0);
      expect(INT8 + UINT8 + FLOAT32).toBe(layers);
    }
  });

  test("gets integer ends on request, and takes no --quantize", async () => {
    source ??= make();
    const want = await runFile(await source, feeds, { source: true });
    const result = await converted(await source, "tflite", { integerIo: true });
    const { results, ops } = await runInFloats(result.output, result, feeds);
    expect(ops.DEQUANTIZE).toBeUndefined();
    expect(decibels(results, want.results, "y")).toBeGreaterThan(30);
    await expect(converted(await source, "tflite", { quantize: "dynamic" })).rejects.toThrow(/quantised already/);
  });
});

test("a source's integer ends keep their type and their scales", async () => {
  const source = await made("int8_tflite", scratch(), true);
  const bytes = indices(4).map((seed) => ({
    x: Tensor.of(
      "uint8",
      [1, 8, 8, 3],
      random(seed + 1)
        .uniform([192], 0, 255)
        .numbers(),
    ),
  }));
  const result = await converted(source, "tflite");
  const { results, ops } = await runFile(result.output, bytes);
  expect(result.inputs[0]).toMatchObject({ dtype: "uint8", scale: expect.closeTo(2 / 255, 4) });
  expect([ops.DEQUANTIZE, ops.CAST]).toEqual([undefined, undefined]);
  expect(decibels(results, (await runFile(source, bytes, { source: true })).results, "y")).toBeGreaterThan(35);
});

test.each(["onnx", "tflite"])("an int8 LSTM saturates in %s as it does in LiteRT", async (to) => {
  const source = await made("saturating_lstm", scratch());
  const x = random(5).uniform([1, 6, 4], -1, 1);
  const want = await runFile(source, [{ x }], { source: true });
  const result = await converted(source, to);
  const state = result.state.map(({ input }) => [input, Tensor.generate("float32", [1, 8], () => 0)]);
  const { results } = await runFile(result.output, [{ x, ...Object.fromEntries(state) }]);
  expect(want.ops.UNIDIRECTIONAL_SEQUENCE_LSTM).toBe(1);
  expect(decibels(results, want.results, "y")).toBeGreaterThan(25);
});

test("TensorFlow's quantiser takes a SavedModel of ours that has padded max pools and a GELU", async () => {
  const window = {
    layout: "channels_last",
    kernel: [3, 3],
    strides: [2, 2],
    dilations: [1, 1],
    pads: [1, 1, 1, 1],
    ceil: false,
  };
  const model = buildModel({ x: "float32[1, 8, 8, 3]" }, (b, { x }) => {
    const rectified = b.op("max_pool", [b.relu(conv(b, x, 8))], window);
    const plain = b.op("max_pool", [b.sub(conv(b, rectified, 8), 1)], window);
    return { y: b.op("gelu", [conv(b, plain, 8)], { approximate: false }) };
  });
  const { output } = await convert(await sourceOf(model), { output: join(scratch(), "saved_model") });
  const want = feeds.map((feed) => interpretModel(model, feed));
  expect(decibels((await runFile(output, feeds)).results, want, "y")).toBeGreaterThan(100);
  const { results } = await runFile(await made("by_tensorflow", output, scratch()), feeds);
  expect(decibels(results, want, "y")).toBeGreaterThan(20);
});

test("an LSTM that --quantize has written for ONNX Runtime converts again", async () => {
  const { output, operators } = await quantized(sequences(12), "onnx", { quantize: "dynamic" });
  expect(operators.map(({ name }) => name).join()).toContain("DynamicQuantizeLSTM");
  const { verification } = await convert(output, { output: join(scratch(), "model.tflite"), verify: true });
  expect(verification.outputs[0].signalToNoise).toBeGreaterThan(35);
});
