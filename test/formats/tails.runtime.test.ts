/** The readers' formulas at tiny, huge, infinite and NaN values. Each element has to keep its own digits. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { extremes } from "../../src/graph/dtype.js";
import { Tensor } from "../../src/graph/tensor.js";
import { convert } from "../../src/index.js";
import { FILE_NAMES, scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";
import { writeText } from "./onnx/read/text.js";

/** Runtimes may take anything smaller for zero. */
const LEAST_NORMAL = 2 ** -126;

async function expectOwnDigits({ path, feed, expected }, to, options = {}) {
  const output = join(scratch(), FILE_NAMES[to]);
  const { inputs, outputs } = await convert(path, { ...options, to, output });
  const [got] = (await runFile(output, [Object.fromEntries(inputs.map(({ name }) => [name, feed[name]]))])).results;
  const wrong = outputs.flatMap(({ name }) => {
    const { dtype, shape } = expected[name];
    expect([name, got[name].dtype, got[name].shape]).toEqual([name, dtype, shape]);
    const tolerance = { float16: 2e-3, float32: 5e-5, float64: 1e-12 }[dtype] ?? 0;
    const isClose = (x, y) =>
      Number.isFinite(y) ? Math.abs(x - y) <= tolerance * Math.abs(y) + LEAST_NORMAL : Object.is(x, y);
    const values = got[name].numbers();
    return expected[name]
      .numbers()
      .flatMap((y, i) => (isClose(values[i], y) ? [] : `${name}[${i}]: ${values[i]}, not ${y}`));
  });
  expect(wrong).toEqual([]);
}

const halves = (shape, values) => Tensor.of("float16", shape, values);
const floats = (shape, values) => Tensor.of("float32", shape, values);

const ONNX = {
  inputs: `float16[2, 2] h, float16[1, 1, 4] row, float16[2] base, float[1, 3] t, float[6] x, float[2] tiny, float[3] logits, double[1, 2] d,
    int32[2] classes, float[2, 2] scores, float[1, 3, 4] boxes, float[1, 1, 3] ranks`,
  constants: `int64[1] last = {-1}, int64 odd = {2049}, int64[1] most = {3}, int64[1] far = {4294967297}, int64[1] first = {0},
    float[3] gain = {0.75, 0.75, 0.75},
    float[3] none = {0, 0, 0}, float[3] mean = {1e8, 1e8, 1e8}, float[3] spread = {9, 9, 9}`,
  nodes: `y_l2 = ReduceL2(h, last)
    y_unit = LpNormalization(h)
    y_none = LpNormalization(tiny)
    chance = Sigmoid(logits)
    y_log = Log(chance)
    y_pool = GlobalLpPool(row)
    y_mean = Mean(h, h, h)
    y_pow = Pow(base, odd)
    y_celu = Celu <alpha = 2.0> (x)
    y_lse = ReduceLogSumExp(x, last)
    y_norm = BatchNormalization <epsilon = 0.0> (t, gain, none, mean, spread)
    y_scaled = ai.onnx.ml.Scaler <offset = [1e8], scale = [2.0]> (d)
    y_loss = NegativeLogLikelihoodLoss <ignore_index = 4294967296> (scores, classes)
    y_step = Slice(x, most, far, first, far)
    y_boxes = NonMaxSuppression(boxes, ranks, most)`,
};

const ONNX_FEED = {
  h: halves([2, 2], [30000, 40000, 3 * 2 ** -14, 4 * 2 ** -14]),
  row: halves([1, 1, 4], [300, 400, 0, 0]),
  base: halves([2], [-1, 1]),
  t: floats([1, 3], [1e8, 1e8 + 8, 1e8 - 64]),
  x: floats([6], [-1e-20, -1e-6, -Infinity, 2, 1e30, 0]),
  logits: floats([3], [-12, -30, 0]),
  tiny: floats([2], [1e-30, 0]),
  d: Tensor.of("float64", [1, 2], [1e8 + 0.25, 1e8 - 1]),
  classes: Tensor.of("int32", [2], [0, 1]),
  scores: floats([2, 2], [1, 2, 3, 4]),
  boxes: floats([1, 3, 4], [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]),
  ranks: floats([1, 1, 3], [1, -Infinity, 0]),
};

/** By the specification's formulas, since ONNX Runtime itself loses some of these digits. */
const ONNX_ANSWERS = {
  y_l2: halves([2, 1], [50000, 5 * 2 ** -14]),
  y_unit: halves([2, 2], [0.6, 0.8, 0.6, 0.8]),
  y_none: floats([2], [0, 0]),
  y_log: floats([3], [-12.000006, -30, -Math.LN2]),
  y_pool: halves([1, 1, 1], [500]),
  y_mean: ONNX_FEED.h,
  y_pow: ONNX_FEED.base,
  y_celu: floats([6], [-1e-20, 2 * Math.expm1(-5e-7), -2, 2, 1e30, 0]),
  y_lse: floats([1], [1e30]),
  y_norm: floats([1, 3], [0, 2, -16]),
  y_scaled: floats([1, 2], [0.5, -2]),
  y_loss: floats([], [-2.5]),
  y_step: floats([1], [2]),
  y_boxes: Tensor.of("int64", [3, 3], [0, 0, 0, 0, 0, 2, 0, 0, 1]),
};

/** TFLite computes nothing in float64, and XNNPACK's square root of infinity is NaN. */
const BEYOND_TFLITE = ["y_Erfc_of_doubles", "y_scaled", "y_ComplexAbs_of_ends"];

const sources = new Map();

async function saved(format: string) {
  if (!sources.has(format)) sources.set(format, await python(`tails.save_${format}`, scratch()));
  return sources.get(format);
}

describe.each(["onnx", "savedmodel", "tflite"])("to %s", (to) => {
  const takenOf = (expected) =>
    Object.keys(expected).filter((name) => to !== "tflite" || !BEYOND_TFLITE.includes(name));

  test("from TensorFlow", async () => {
    const source = await saved("tensorflow");
    await expectOwnDigits(source, to, { outputs: takenOf(source.expected) });
  });

  test("from ONNX", async () => {
    const source = { path: await writeText(ONNX), feed: ONNX_FEED, expected: ONNX_ANSWERS };
    await expectOwnDigits(source, to, { outputs: takenOf(ONNX_ANSWERS) });
  });

  test.each(["keras", "tflite"])("from %s", async (format) => {
    await expectOwnDigits(await saved(format), to);
  });
});

test("a stride that would wrap in 32 bits is refused", async () => {
  const nodes = "y = MaxPool <kernel_shape = [1], strides = [4294967297]> (x)";
  const conversion = convert(await writeText({ inputs: "float[1, 1, 4] x", nodes }), {
    output: `${scratch()}/m.tflite`,
  });
  await expect(conversion).rejects.toThrow("strides has to fit 32 bits");
});

describe.each(["tflite", "circle"])("a rounding in %s", (to) => {
  test.each([
    { dtype: "int16", shape: [2, 2] },
    { dtype: "int16", shape: [1, 2, 1, 2, 1] },
    { dtype: "uint8", shape: [1, 2, 1, 2, 1] },
  ])("to $dtype saturates huge values in $shape", async ({ dtype, shape }) => {
    const path = await writeText({
      opset: 21,
      inputs: `float[${shape}] x`,
      constants: `float step = {0.5}, ${dtype} zero = {0}`,
      nodes: "levels = QuantizeLinear(x, step, zero) \n y = DequantizeLinear(levels, step, zero)",
    });
    const [lowest, highest] = extremes(dtype).map(Number);
    const feed = { x: floats(shape, [1e30, -1e30, 3e9, 2]) };
    const y = floats(shape, [highest / 2, lowest / 2, highest / 2, 2]);
    await expectOwnDigits({ path, feed, expected: { y } }, to);
  });
});
