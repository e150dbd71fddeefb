import { statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { tfliteTarget } from "../../src/formats/tflite/write/index.js";
import { prepare } from "../../src/passes/pipeline.js";
import { refit } from "../../src/tasks/interface/index.js";
import { writeModel } from "../harness/files.js";
import { buildModel, randomFeed } from "../harness/models.js";
import { python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs } from "../harness/tensors.js";
import { weights } from "../ops/case.js";
import { failures, modelOf } from "../ops/replay.js";
import { HAZARDS, lstm, NETWORKS, window } from "./networks.js";
import { settingFor, TFLITE_DEVICES, tensorrt } from "./settings.js";

async function written(model, { target, options }) {
  const lowered = prepare((await refit(model, {}, target)).model, target.capabilities(options), options);
  return target.write(lowered, "model.tflite", options);
}

const countsOf = ({ operators }) => Object.fromEntries(operators.map(({ name, count }) => [name, count]));
const looped = (steps: number) => buildModel({ x: `float32[${steps}, 1, 8]` }, (b, { x }) => ({ y: lstm(b, x)[0] }));

describe.each(TFLITE_DEVICES)("%s", (device) => {
  test.each([...NETWORKS, ...HAZARDS].map((item) => [item.name, item]))("%s", async (_, item) => {
    expect(await failures([item], await settingFor(device))).toEqual([]);
  });

  test.each(device === "gpu" ? ["int8", "float16"] : ["int8"])(
    "weights in %s give what they give in ONNX",
    async (weights) => {
      const setting = await settingFor(device, { weights });
      const { model, feeds } = modelOf(NETWORKS.slice(3, 5), setting);
      const reference = await runFile(await writeModel(model, onnxTarget, "model.onnx", { weights }), feeds);
      const small = await writeModel(model, setting.target, "model.tflite", setting.options);
      expectOutputs((await runFile(small, feeds, setting)).results, reference.results);
      const whole = await writeModel(model, setting.target, "model.tflite", { device });
      expect(statSync(whole).size - statSync(small).size).toBeGreaterThan(15_000);
    },
  );
});

test("the GPU takes int8 weights for 1 × 1 convolutions with strides or groups", async () => {
  const pointwise = (b, x, strides: number[], groups: number) =>
    b.op("conv", [x, weights(b, [64, 1, 1, 64 / groups])], { ...window([0, 0, 0, 0], strides), groups });
  const model = buildModel({ x: "float32[1, 6, 6, 64]" }, (b, { x }) => ({
    strided: pointwise(b, x, [2, 2], 1),
    grouped: pointwise(b, x, [1, 1], 2),
  }));
  const setting = await settingFor("gpu", { weights: "int8" });
  const feeds = [randomFeed(model)];
  const reference = await runFile(await writeModel(model, onnxTarget, "model.onnx", { weights: "int8" }), feeds);
  const path = await writeModel(model, setting.target, "model.tflite", setting.options);
  expectOutputs((await runFile(path, feeds, setting)).results, reference.results);
});

test("the networks keep TensorRT's rules", async () => {
  expect(await failures(NETWORKS, tensorrt)).toEqual([]);
});

describe("TFLite Micro", () => {
  test("keeps a loop, so that more steps take no more operators", async () => {
    const setting = await settingFor("micro");
    const [short, long] = await Promise.all(
      [20, 200].map(async (steps) => countsOf(await written(looped(steps), setting))),
    );
    expect(short.WHILE).toBe(1);
    expect(long).toEqual(short);
  });

  test.each(NETWORKS.map((item) => [item.name, item]))(
    "the arena suffices, and is not far too large: %s",
    async (_, item) => {
      const setting = await settingFor("micro");
      const { model } = modelOf([item], setting);
      const { firmware } = await written(model, setting);
      const least = await python(
        "devices.least_arena",
        await writeModel(model, setting.target, "model.tflite", setting.options),
      );
      expect(firmware.arenaBytes).toBeGreaterThanOrEqual(least);
      expect(firmware.arenaBytes).toBeLessThan(1.3 * least + 4096);
    },
  );

  test("runs a loop and int8 weights that were written with no device", async () => {
    const options = { weights: "int8" } as const;
    const { model, feeds } = modelOf(
      [{ name: "", inputs: ["float32[100, 1, 8]"], build: (b, x) => lstm(b, x) }],
      tensorrt,
    );
    const path = await writeModel(model, tfliteTarget, "model.tflite", options);
    const reference = await runFile(await writeModel(model, onnxTarget, "model.onnx", options), feeds);
    expectOutputs((await runFile(path, feeds, { runner: "devices.run_on_micro" })).results, reference.results);
  });
});
