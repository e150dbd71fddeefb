/** What `convert` and `inspect` say about devices. `test/devices` runs the files there. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { convert, inspect, UnsupportedError, UsageError } from "../../src/index.js";
import { example } from "../cli/command.js";
import { smallModel } from "../cli/small-models.js";
import { writeText } from "../formats/onnx/read/text.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs, random } from "../harness/tensors.js";

const dims = { time: 20, batch: 1 };
const inScratch = (name: string) => join(scratch(), name);

const detector = (tail = "") =>
  writeText({
    inputs: "float[1, 9, 6] x, float[6, 4] w1, float[6, 2] w2, float[3, 200] w3",
    constants: "int64[1] most = {5}, float[1] overlap = {0.5}",
    nodes: `boxes = MatMul(x, w1) \n logits = MatMul(x, w2) \n scores = Transpose<perm=[0, 2, 1]>(logits)
      kept = NonMaxSuppression(boxes, scores, most, overlap) \n ${tail || "y = Identity(kept)"}`,
  });

describe.each(["gpu", "micro"] as const)("--device %s", (device) => {
  test("asks for each size that has to be fixed, and writes nothing", async () => {
    const output = inScratch("model.tflite");
    await expect(convert(example, { output, device })).rejects.toThrow(/--dim time=N --dim batch=N/);
    expect(existsSync(output)).toBe(false);
  });

  test("names the outputs that cut off a detector's tail", async () => {
    const source = await detector();
    const output = inScratch("model.tflite");
    const error = await convert(source, { output, device }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UnsupportedError);
    const outputs = error.message.match(/--outputs (\S+)/)[1].split(",");
    expect(outputs.toSorted()).toEqual(["boxes", "scores"]);
    expect((await convert(source, { output, device, outputs, verify: true })).verification.ok).toBe(true);
  });

  test("offers no cut that would drop a layer", async () => {
    const source = await detector("floats = Cast<to=1>(kept) \n y = MatMul(floats, w3)");
    const error = await convert(source, { output: inScratch("model.tflite"), device }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UnsupportedError);
    expect(error.message).not.toContain("--outputs");
  });

  test("narrows an int64 input, says so, and verifies", async () => {
    const output = inScratch("model.tflite");
    const summary = await convert(await smallModel("tagger.onnx"), { output, device, dims, verify: true });
    expect(summary.inputs[0]).toMatchObject({ name: "ids", dtype: "int32" });
    expect(summary.notes.join()).toMatch(/ids.*int32|int32.*ids/);
    expect(summary.verification.ok).toBe(true);
  });
});

test.each([
  ["model.onnx", "gpu"],
  ["model.tflite", "tensorrt"],
  ["model.cc", "gpu"],
  ["model.tflite", "toaster"],
])("%s for %s is a usage error", async (name, device) => {
  await expect(convert(example, { output: inScratch(name), device, dims })).rejects.toThrow(UsageError);
});

describe("a C array", () => {
  test("holds a model that runs in TFLite Micro, and its header registers each op", async () => {
    const output = inScratch("2 words.cc");
    const { firmware, operators } = await convert(example, { output, dims, verify: true });
    const path = inScratch("model.tflite");
    const bytes = readFileSync(output, "utf8").match(/0x..(?=,)/g);
    writeFileSync(path, Uint8Array.from(bytes, Number));
    expect(bytes).toHaveLength(firmware.modelBytes);

    const feeds = [{ features: random().uniform([20, 1, 8]) }];
    const { results } = await runFile(path, feeds, { runner: "devices.run_on_micro" });
    expectOutputs(results, (await runFile(example, feeds, { source: true })).results);

    const header = readFileSync(output.replace(/cc$/, "h"), "utf8");
    expect(header).toContain(`model_2_words_arena_size = ${firmware.arenaBytes};`);
    expect(header).toContain("resolver.AddWhile();");
    expect(header.match(/resolver\.Add/g)).toHaveLength(operators.length);
  });

  test("replaces its own header, and no other", async () => {
    const output = inScratch("model.cc");
    const header = output.replace(/cc$/, "h");
    await convert(example, { output, dims });
    await convert(example, { output, dims });
    writeFileSync(header, "int mine;");
    await expect(convert(example, { output, dims })).rejects.toThrow(/model\.h/);
    expect(readFileSync(header, "utf8")).toBe("int mine;");
  });
});

describe("inspect", () => {
  const verdicts = ({ devices }) => Object.fromEntries(devices.map(({ name, converts }) => [name, converts]));
  const turnedDown = ({ devices }, device: string) =>
    devices.find(({ name }) => name === device).turnsDown.map(({ op }) => op);

  test("says for each device whether the model converts", async () => {
    expect(verdicts(await inspect(example))).toEqual({ gpu: false, micro: false, "ethos-u": false, tensorrt: true });
    expect(verdicts(await inspect(example, { dims }))).toEqual({
      gpu: true,
      micro: true,
      "ethos-u": true,
      tensorrt: true,
    });
  });

  test("lists the operators of a .tflite file that a device would turn down", async () => {
    const output = inScratch("model.tflite");
    await convert(example, { output, dims });
    expect(turnedDown(await inspect(output), "gpu")).toContain("WHILE");
    await convert(example, { output, dims, device: "gpu" });
    expect(turnedDown(await inspect(output), "gpu")).toEqual([]);

    await convert(await writeText({ inputs: "float[3] x", nodes: "y = Gelu(x)" }), { output });
    expect(turnedDown(await inspect(output), "micro")).toEqual(["GELU"]);
  });
});

describe("TensorRT's rules hold with no flag", () => {
  test.each(["convlstm.keras", "lstm.onnx", "tagger.onnx", "stream"])("for %s", async (name) => {
    const output = inScratch("model.onnx");
    await convert(await smallModel(name), { output });
    expect(await python("tensorrt_parser.breaches", output)).toEqual([]);
  });
});
