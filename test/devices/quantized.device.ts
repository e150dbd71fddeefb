import { describe, expect, test } from "vitest";
import { inspect } from "../../src/index.js";
import { buildModel } from "../harness/models.js";
import { python } from "../harness/python.js";
import { dense } from "../quantization/layers.js";
import { classifier, measured, quantized, sequences, sourceOf } from "../quantization/models.js";

describe("TFLite Micro", () => {
  test.each([
    [20, 20],
    [20, 40],
    [300, 20],
  ])("runs an LSTM of %i steps as a loop of integers, at %i dB", async (steps, minSnr) => {
    const model = sequences(steps);
    const result = await quantized(model, "tflite", { device: "micro", quantize: "int8", integerIo: true, minSnr });
    const { snr, ops } = await measured(model, result, { runner: "devices.run_on_micro" });
    expect(snr).toBeGreaterThan(minSnr);
    expect([ops.WHILE > 0, ops.DEQUANTIZE]).toEqual([true, undefined]);
    expect(result.firmware.arenaBytes).toBeGreaterThanOrEqual(await python("devices.least_arena", result.output));
  });
});

describe("Ethos-U", () => {
  const options = { device: "ethos-u", quantize: "int8" };

  test.each([
    ["a classifier", classifier, 20],
    ["a classifier, in part with 16 bits", classifier, 38],
    ["an LSTM", sequences(5), 20],
  ])("takes the whole of %s", async (_, model, minSnr) => {
    const result = await quantized(model, "tflite", { ...options, minSnr });
    expect((await measured(model, result)).snr).toBeGreaterThan(minSnr - 1);
    expect(await python("devices.left_by_vela", result.output)).toEqual([]);
    const verdict = (await inspect(result.output)).devices.find(({ name }) => name === "ethos-u");
    expect(verdict).toMatchObject({ converts: true, turnsDown: [] });
  });

  test("refuses a softmax whose sum would overflow", async () => {
    const model = buildModel({ x: "float32[1, 2]" }, (b, { x }) => ({
      y: b.op("softmax", [dense(b, x, 65_536)], { axis: 1 }),
    }));
    await expect(quantized(model, "tflite", options)).rejects.toThrow(/as many classes/);
  });

  test("names what it lacks", async () => {
    const model = buildModel({ x: "float32[1, 8]" }, (b, { x }) => ({
      y: dense(b, b.op("sin", [dense(b, x, 40)]), 8),
    }));
    await expect(quantized(model, "tflite", options)).rejects.toThrow(/sin.*Ethos-U has no such op/);
    expect((await inspect(await sourceOf(model))).devices.find(({ name }) => name === "ethos-u").converts).toBe(false);
  });
});
