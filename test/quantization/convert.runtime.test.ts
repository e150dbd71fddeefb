import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { indices } from "../../src/graph/shape.js";
import { Tensor } from "../../src/graph/tensor.js";
import { convert, UnsupportedError, UsageError, verify } from "../../src/index.js";
import { writeNpz } from "../../src/tasks/data/npy.js";
import { scratch } from "../harness/files.js";
import { buildModel, interpretModel } from "../harness/models.js";
import { decibels, runInFloats } from "./harness.js";
import { conv, dense, weights } from "./layers.js";
import { classifier, feedsFor, measured, quantized, sequences, sourceOf, stepper, writeStacked } from "./models.js";

const statedOf = ({ quantization }) => quantization.outputs[0].signalToNoise;

describe.each(["tflite", "onnx", "circle"])("to %s", (to) => {
  test.each(["int8", "dynamic"])("--quantize %s gives a small file with the error that it states", async (quantize) => {
    const result = await quantized(classifier, to, { quantize });
    const { snr } = await measured(classifier, result);
    expect(snr).toBeGreaterThan(25);
    expect(Math.abs(snr - statedOf(result))).toBeLessThan(3);
    expect(result.bytes).toBeLessThan(0.4 * result.sourceBytes);
    expect([...result.inputs, ...result.outputs].map(({ dtype }) => dtype)).toEqual(["float32", "float32"]);
    expect(result.quantization.layers[quantize]).toBeGreaterThanOrEqual(quantize === "int8" ? 5 : 1);
  });

  test("an LSTM's loop is quantised too", async () => {
    const model = sequences(to === "circle" ? 9 : "time");
    const result = await quantized(model, to, { quantize: "dynamic" });
    const { snr, ops } = await measured(model, result, { feeds: feedsFor(model, 3, 50, { time: 40 }) });
    expect(snr).toBeGreaterThan(30);
    expect(result.quantization.layers.float).toBe(0);
    expect(ops[to === "onnx" ? "DynamicQuantizeLSTM" : "WHILE"]).toBeGreaterThan(0);
    expect(result.notes.some((note) => note.includes("com.microsoft"))).toBe(to === "onnx");
  });

  test("an embedding is stored in bytes", async () => {
    const model = buildModel({ x: "float32[6]" }, (b, { x }) => ({
      y: dense(b, b.gather(weights(b, [500, 32]), b.cast(b.mul(b.abs(b.tanh(x)), 499), "int32")), 32),
    }));
    const result = await quantized(model, to, { quantize: "dynamic" });
    expect((await measured(model, result)).snr).toBeGreaterThan(35);
    expect(result.bytes).toBeLessThan(0.4 * result.sourceBytes);
  });

  test("--integer-io gives the scales that the file has", async () => {
    const result = await quantized(classifier, to, { quantize: "int8", integerIo: true });
    expect([...result.inputs, ...result.outputs].map(({ dtype }) => dtype.slice(-4))).toEqual(["int8", "int8"]);
    expect((await measured(classifier, result)).snr).toBeGreaterThan(25);
  });
});

describe("reaching the error", () => {
  /** One channel between the second layer and the third is a thousand times as loud as the others, and counts for little. */
  const lopsided = buildModel({ x: "float32[1, 6, 6, 8]" }, (b, { x }) => {
    const loudness = b.vector(
      indices(32).map((channel) => (channel === 0 ? 1000 : 1)),
      "float32",
    );
    b.origin = "loud";
    const loud = b.mul(conv(b, b.relu(conv(b, x, 32)), 32), loudness);
    b.origin = "rest";
    return { y: conv(b, b.relu(conv(b, b.tanh(b.div(b.abs(loud), loudness)), 32)), 32) };
  });

  test("only what does harm stays wide, and the summary says why", async () => {
    const result = await quantized(lopsided, "tflite", { quantize: "int8", minSnr: 32 });
    const { layers, wide } = result.quantization;
    expect((await measured(lopsided, result)).snr).toBeGreaterThan(32);
    expect(layers.int8).toBeGreaterThanOrEqual(2);
    expect(wide.map(({ reason }) => reason).join()).toMatch(/in 8 bits, it alone would leave -?\d+ dB/);
  });

  test("a higher bound takes fewer integer layers", async () => {
    const plain = await quantized(classifier, "tflite", { quantize: "int8" });
    const minSnr = statedOf(plain) + 3;
    const finer = await quantized(classifier, "tflite", { quantize: "int8", minSnr });
    expect(finer.quantization.layers.int8).toBeLessThan(plain.quantization.layers.int8);
    expect((await measured(classifier, finer)).snr).toBeGreaterThan(minSnr - 1);
  });

  test("a bound that is out of reach is refused, with the best figure and the layers to blame", async () => {
    const error = await quantized(classifier, "onnx", { quantize: "int8", minSnr: 90 }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UnsupportedError);
    expect(error.message).toMatch(/at best \d+\.\d dB for y, and --min-snr is 90/);
    expect(error.blockers.filter(({ op }) => op === "conv" || op === "linear").length).toBeGreaterThan(0);
  });

  test("scores that are joined with boxes are measured by themselves", async () => {
    const detector = buildModel({ x: "float32[1, 6, 6, 8]" }, (b, { x }) => {
      const trunk = b.relu(conv(b, x, 32));
      return { y: b.concat([b.mul(conv(b, trunk, 4), 640), b.sigmoid(conv(b, trunk, 4))], 3) };
    });
    const result = await quantized(detector, "tflite", { quantize: "int8" });
    const { results, want } = await measured(detector, result);
    expect(result.quantization.outputs.map(({ part }) => part.high > 1)).toEqual([false, true]);
    expect(decibels(results, want, "y", (i) => i % 8 >= 4)).toBeGreaterThan(20);
  });

  test("the same data gives the same bytes, from one file or from a folder", async () => {
    const folder = scratch();
    for (const [i, feed] of feedsFor(classifier, 32).entries()) {
      writeFileSync(join(folder, `sample-${i}.npz`), writeNpz(new Map(Object.entries(feed))));
    }
    const stacked = await quantized(classifier, "tflite", { quantize: "int8" });
    const apart = await quantized(classifier, "tflite", { quantize: "int8", calibrate: folder });
    expect(readFileSync(apart.output).equals(readFileSync(stacked.output))).toBe(true);
  });
});

describe("a model with state", () => {
  /** The calls of a stream, each with the state that the one before has left. */
  async function stream(model, feeds, call) {
    const calls = [];
    let state = { h: Tensor.generate("float32", [1, 32], () => 0), c: Tensor.generate("float32", [1, 32], () => 0) };
    for (const { x } of feeds) {
      const outputs = await call({ x, ...state });
      calls.push({ inputs: { x, ...state }, outputs });
      state = { h: outputs[model.outputs[1]], c: outputs[model.outputs[2]] };
    }
    return calls;
  }

  test("needs no data for it, and shares its scales with the next", async () => {
    const model = stepper();
    const calibrate = writeStacked(feedsFor(model, 120).map(({ x }) => ({ x })));
    const result = await quantized(model, "tflite", { quantize: "int8", calibrate, integerIo: true });
    const typesOf = (ports) => ports.slice(1).map(({ dtype, scale, zeroPoint }) => [dtype, scale, zeroPoint]);
    expect(typesOf(result.outputs)).toEqual(typesOf(result.inputs));
    expect(result.inputs.map(({ dtype }) => dtype)).toEqual(["int8", "int8", "int16"]);
    const feeds = feedsFor(model, 30, 500);
    const want = await stream(model, feeds, (feed) => interpretModel(model, feed));
    const got = await stream(
      model,
      feeds,
      async (feed) => (await runInFloats(result.output, result, [feed])).results[0],
    );
    expect(decibels(...[got, want].map((calls) => calls.map(({ outputs }) => outputs)), "y")).toBeGreaterThan(20);
  });

  test("is found in the samples, whatever its names are", async () => {
    const model = stepper((name) => `out_${name}`);
    const calls = await stream(model, feedsFor(model, 40), (feed) => interpretModel(model, feed));
    const calibrate = writeStacked(calls.map(({ inputs }) => inputs));
    const { quantization } = await quantized(model, "onnx", { quantize: "int8", calibrate });
    expect(quantization.fedBack).toEqual([
      { input: "h", output: "out_h" },
      { input: "c", output: "out_c" },
    ]);
    expect(quantization.outputs.map(({ name }) => name)).toEqual(["y"]);
  });
});

test("verify holds a quantised model to its bound, on the samples that were held out", async () => {
  const options = { quantize: "int8", integerIo: true } as const;
  const result = await quantized(classifier, "tflite", { ...options, verify: true });
  expect(result.verification.outputs[0].signalToNoise).toBeCloseTo(statedOf(result), 0);
  const [{ x }] = feedsFor(classifier, 1, 99);
  const okAt = async (minSnr) =>
    (await verify(await sourceOf(classifier), result.output, { ...options, minSnr, data: { x } })).ok;
  expect([await okAt(20), await okAt(70)]).toEqual([true, false]);
});

describe("what makes no sense is an error that says so", () => {
  const feeds = feedsFor(classifier, 8);
  const reshaped = (shape) => feeds.map(({ x }) => ({ x: x.reshape(shape) }));
  const spoiled = feeds.with(5, { x: Tensor.generate("float32", [1, 8, 8, 3], () => Number.NaN) });

  test.each([
    ["another name", () => writeStacked(feeds.map(({ x }) => ({ image: x }))), /no input "image".*It takes x/],
    [
      "another shape",
      () => writeStacked(reshaped([1, 3, 8, 8])),
      /takes the shape \[1, ?8, ?8, ?3\], not \[1, ?3, ?8, ?8\]/,
    ],
    ["flat samples", () => writeStacked(reshaped([192])), /has the shape \[8, ?192\], not \[samples, 1/],
    ["NaN", () => writeStacked(spoiled), /sample 5: The input x holds NaN/],
    ["too few samples", () => writeStacked(feeds.slice(0, 3)), /too few samples: 3/],
    ["an empty folder", scratch, /holds no \.npz/],
    ["no file", () => join(scratch(), "none.npz"), /Cannot read/],
  ])("data with %s", async (_, calibrate, message) => {
    const error = await quantized(classifier, "onnx", { quantize: "int8", calibrate: calibrate() }).catch(
      (thrown) => thrown,
    );
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });

  test.each([
    [{ quantize: "int8" }, /pass --calibrate/],
    [{ quantize: "int4" }, /takes dynamic or int8/],
    [{ minSnr: 30 }, /--min-snr needs --quantize/],
    [{ quantize: "dynamic", weights: "int8" }, /leave out --weights/],
    [{ quantize: "dynamic", integerIo: true }, /needs --quantize int8/],
    [{ quantize: "dynamic", device: "micro" }, /no dynamic kernels/],
    [{ quantize: "dynamic", to: "savedmodel" }, /--quantize applies only to/],
    [{ device: "ethos-u" }, /takes only integers.*--quantize int8/],
    [{ integerIo: true }, /--integer-io is for quantised models/],
  ])("%j", async (options, message) => {
    const output = join(scratch(), "model.tflite");
    await expect(convert(await sourceOf(classifier), { output, ...options })).rejects.toThrow(message);
  });

  test("samples may also be counted along the batch", async () => {
    const result = await quantized(classifier, "onnx", {
      quantize: "int8",
      calibrate: writeStacked(reshaped([8, 8, 3])),
    });
    expect(result.quantization.samples).toEqual({ calibrating: 6, heldOut: 2, madeUp: false });
  });
});
