import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { tfliteTarget } from "../../src/formats/tflite/write/index.js";
import { convert, inspect, profile, run, UsageError, verify } from "../../src/index.js";
import { readNpz, writeNpz } from "../../src/tasks/data/npy.js";
import { example } from "../cli/command.js";
import { smallModel } from "../cli/small-models.js";
import { scratch, writeModel } from "../harness/files.js";
import { buildModel } from "../harness/models.js";
import { PYTHON, python } from "../harness/python.js";
import { random } from "../harness/tensors.js";

test("a checkpoint runs in TensorFlow, by the prefix of its files", async () => {
  const options = {
    inputs: ["x:0"],
    outputs: ["y:0"],
    verify: true,
    python: PYTHON,
    output: join(scratch(), "m.tflite"),
  };
  const { verification } = await convert(await smallModel("session.ckpt"), options);
  expect(verification.engines).toEqual({
    source: expect.stringMatching(/^TensorFlow 2/),
    converted: expect.stringMatching(/^LiteRT/),
  });
});

test("a zipped SavedModel runs in TensorFlow, with its strings and assets", async () => {
  const [folder, zip] = [await smallModel("words"), join(scratch(), "words.zip")];
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => path.includes("."));
  writeFileSync(
    zip,
    zipSync(Object.fromEntries(paths.map((path) => [`words/${path}`, readFileSync(join(folder, path))]))),
  );
  const inputs = { word: ["東京", "unknown"] };
  const { engine, outputs } = await run(zip, inputs, { python: PYTHON });
  expect(engine).toMatch(/^TensorFlow/);
  expect(outputs).toEqual((await run(folder, inputs)).outputs);
});

test("ONNX Runtime from npm is used where it is installed, and sees a changed weight", async () => {
  const [source, folder] = [await smallModel("tagger.onnx"), scratch()];
  writeFileSync(join(folder, "tagger.onnx"), readFileSync(source));
  const weights = readFileSync(await smallModel("tagger.data"));
  weights.writeFloatLE(weights.readFloatLE(4000) + 0.5, 4000);
  writeFileSync(join(folder, "tagger.data"), weights);
  expect(await verify(source, source)).toMatchObject({
    ok: true,
    engines: { source: expect.stringMatching(/^onnxruntime-/) },
  });
  expect(await verify(source, join(folder, "tagger.onnx"))).toMatchObject({
    ok: false,
    firstDifference: { name: "vectors" },
  });
});

test("a Python that does not exist is a usage error", async () => {
  await expect(verify(example, example, { python: join(scratch(), "python") })).rejects.toThrow(UsageError);
});

test("profile splits the time by op and layer, and writes a trace", async () => {
  const trace = join(scratch(), "trace.json");
  const { models } = await profile(await smallModel("tagger.onnx"), { python: PYTHON, calls: 7, trace });
  const names = (shares) => shares.map(({ name }) => name).sort();
  expect(models[0].calls).toBe(7);
  expect(names(models[0].ops)).toEqual(["Gather", "LSTM", "Softmax"]);
  expect(names(models[0].layers)).toEqual(["embed", "encode", "head"]);
  expect(models[0].ops.reduce((sum, { share }) => sum + share, 0)).toBeCloseTo(1);
  expect(JSON.parse(readFileSync(trace, "utf8")).traceEvents).toContainEqual(
    expect.objectContaining({ ph: "X", name: "LSTM" }),
  );
});

test("profile gives LiteRT's nodes no time that it did not spend, and names those outside XNNPACK", async () => {
  const model = buildModel({ x: "float32[64, 256]" }, (b, { x }) => {
    const product = b.op("matmul", [x, b.constant(random().uniform([256, 256]))], {
      transposeA: false,
      transposeB: false,
    });
    return { y: b.op("cum_sum", [b.tanh(product)], { axis: 1, exclusive: false, reverse: false }) };
  });
  const path = await writeModel(model, tfliteTarget, "model.tflite");
  const [{ ops, latency, isEstimate, outsideXnnpack }] = (await profile(path, { python: PYTHON, calls: 3 })).models;
  expect(ops.reduce((sum, { milliseconds }) => sum + milliseconds, 0)).toBeCloseTo(latency.median, 6);
  expect([isEstimate, ops[0].share > 0.8, outsideXnnpack]).toEqual([true, true, [{ name: "CUMSUM", count: 1 }]]);
});

test("inspect lists signatures, tables, state and what blocks each target", async () => {
  const words = await inspect(await smallModel("words"));
  expect(words).toMatchObject({
    signatures: [{ key: "serving_default", tags: ["serve"] }],
    parameters: 8,
    tables: [{ keys: "string", size: 3 }],
  });
  expect(words.targets).toContainEqual({ format: "onnx", converts: true, blockers: [] });
  expect(words.targets.find(({ format }) => format === "circle").blockers.length).toBeGreaterThan(0);
  expect((await inspect(await smallModel("stream"))).state).toHaveLength(1);
});

test("arrays come from NumPy in each of its forms, and go back", async () => {
  const arrays = await readNpz(readFileSync(await smallModel("arrays.npz")), "arrays");
  const described = (tensors) =>
    Object.fromEntries([...tensors].map(([name, x]) => [name, `${x.dtype}[${x.shape}] ${[...x.data]}`]));
  expect(described(arrays)).toEqual({
    plain: "float32[2,3] 0,1,2,3,4,5",
    fortran: "int64[2,3] 0,1,2,3,4,5",
    "big/endian": "int16[2,3] 0,1,2,3,4,5",
    half: "float16[] 1.5",
    flags: "bool[2,3] 0,0,0,1,1,1",
    text: "string[2] 東京,",
    bytes: "string[2] São,x",
  });
  const path = join(scratch(), "back.npz");
  writeFileSync(path, writeNpz(arrays));
  expect(described(Object.entries(await python("small_models.read_arrays", path)))).toEqual(described(arrays));
});
