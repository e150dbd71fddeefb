/** Metadata, and the values that states start from, have to reach the converted model, or else the summary. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { convert, run } from "../../src/index.js";
import { example } from "../cli/command.js";
import { FILE_NAMES, scratch } from "../harness/files.js";
import { PYTHON, python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";
import { expectClose } from "../harness/tensors.js";

async function converted(source, to, options = {}) {
  const result = await convert(source, { to, output: join(scratch(), FILE_NAMES[to]), ...options });
  return { ...result, notes: result.notes.join("\n"), metadata: await python("odd_files.metadata_of", result.output) };
}

describe("metadata", async () => {
  const names = "{0: 'person', 1: 'vélo'}";
  const onnx = join(scratch(), "source.onnx");
  await python("odd_files.annotate_onnx", example, onnx, names);
  const tflite = await python("odd_files.annotated_tflite", scratch());
  const fixed = { dims: { batch: 1, time: 3 } };

  test.each(Object.keys(FILE_NAMES))("of ONNX comes back whole from %s", async (to) => {
    const there = await converted(onnx, to, fixed);
    expect(there.metadata.names).toBe(names);
    const back = await converted(there.output, "onnx");
    expect(back.metadata).toEqual({ names, doc: "A detector", version: 7, domain: "org.example", graph: "Main" });
    expect(there.notes + back.notes).not.toContain("left out");
  });

  test("takes no flash on a microcontroller, and the summary says so", async () => {
    const { metadata, notes } = await converted(onnx, "tflite", { ...fixed, device: "micro" });
    expect(Object.keys(metadata)).toEqual(["min_runtime_version"]);
    expect(notes).toMatch(/metadata names, .* is left out/);
  });

  test("of TFLite keeps its table and its files, in a file that LiteRT runs", async () => {
    const { metadata, notes, output } = await converted(tflite, "tflite", { verify: true });
    expect(metadata).toMatchObject({ TFLITE_METADATA: "\0\0\0\0M001", author: "me", "labels.txt": "cat\ndog\n" });
    expect(notes).toContain("metadata private is left out");
    await runFile(output, [{ x0: Tensor.generate("float32", [1, 2, 2, 3], (i) => i) }]);
  });

  test("that describes the inputs is left out where they change", async () => {
    const { metadata, notes } = await converted(tflite, "tflite", { channelsFirst: ["x0"] });
    expect(metadata).not.toHaveProperty("TFLITE_METADATA");
    expect(notes).toContain("TFLITE_METADATA is left out, as it describes inputs");
  });

  test.each(["onnx", "savedmodel", "circle"])("gives %s the labels of a TFLite file", async (to) => {
    const { metadata, notes } = await converted(tflite, to);
    expect(metadata).toMatchObject({ author: "me", "labels.txt": "cat\ndog\n" });
    expect(notes).toContain("TFLITE_METADATA, private is left out");
  });

  test("of a SavedModel is each asset that the model does not read", async () => {
    const { metadata, notes } = await converted(await python("odd_files.with_assets", scratch()), "savedmodel");
    expect(metadata).toEqual({ "labels.txt": "cat\ndog\n" });
    expect(notes).toContain("tf_serving_warmup_requests is left out");
  });

  test("does not overwrite a file that the user has changed", async () => {
    const { output } = await converted(tflite, "savedmodel");
    await convert(tflite, { output });
    writeFileSync(join(output, "assets.extra/labels.txt"), "mine");
    await expect(convert(tflite, { output })).rejects.toThrow("not an earlier output");
  });

  test("of an .h5 file is each attribute that a user has added", async () => {
    const { paths } = await python("keras_cases.saving.save_model", "sequential", 2, ["h5"], scratch());
    const path = join(scratch(), "model.h5");
    await python("odd_files.annotate_h5", paths[0], path);
    const { metadata, notes } = await converted(path, "onnx");
    expect(metadata.classes).toBe('["cat","dog"]');
    expect(notes).toContain("metadata threshold is left out");
  });
});

describe("a state that does not start from zeros", async () => {
  const source = scratch();
  const calls = await python("odd_files.with_state", source);
  const start = { dtype: "float32", shape: [1, 3, 2], data: [3, -1, 0.5, 7, 2, 2] };
  const first = { x: calls[0].inputs.x };

  test.each(Object.keys(FILE_NAMES))(
    "is in the result and in the file, for %s, and `run` starts from it",
    async (to) => {
      const { state, metadata, notes, output } = await converted(source, to);
      expect(state).toEqual([{ input: "level", output: "level_next", start }]);
      expect(JSON.parse(metadata["tensorferry.initial_state"])).toEqual({ level: start });
      expect(notes).toContain("level starts not from zeros");
      const { dtype, shape, data } = (await run(output, first)).outputs.y;
      expectClose(Tensor.of(dtype, shape, data), calls[0].outputs.y);
      expect((await converted(output, "onnx")).state).toEqual(state);
    },
  );

  test("is where `verify` starts, against TensorFlow and against LiteRT", async () => {
    const tflite = join(scratch(), "source.tflite");
    await python("odd_files.through_tflite", source, tflite);
    for (const model of [source, tflite]) {
      const { verification, state } = await converted(model, "onnx", { verify: true, python: PYTHON });
      expect(verification.engines.source).toMatch(/TensorFlow|LiteRT/);
      expect(state[0].start).toEqual(start);
    }
  });

  test("moves with its channels", async () => {
    const { state } = await converted(source, "onnx", { channelsLast: ["level"], verify: true });
    expect(state[0].start).toEqual({ ...start, shape: [1, 2, 3], data: [3, 0.5, 2, -1, 7, 2] });
  });

  test("is given in levels where the state becomes integers", async () => {
    const calibrate = Array.from({ length: 40 }, (_, i) => ({ x: calls[i % 3].inputs.x }));
    const { state, inputs } = await converted(source, "tflite", { quantize: "int8", calibrate, integerIo: true });
    const { dtype, scale, zeroPoint } = inputs.find(({ name }) => name === "level");
    expect([dtype, state[0].start.dtype]).toEqual([expect.stringMatching(/^int/), dtype]);
    for (const [i, level] of state[0].start.data.entries()) {
      expect(Math.abs(scale * (level - zeroPoint) - start.data[i])).toBeLessThanOrEqual(scale / 2);
    }
  });
});
