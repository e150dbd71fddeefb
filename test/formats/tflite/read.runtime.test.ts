/** Files from TensorFlow's converter, and assembled ones, are converted and held against LiteRT. */

import { describe, expect, test } from "vitest";
import { customOpNames } from "../../../src/formats/tflite/read/custom/index.js";
import { supportedOps } from "../../../src/formats/tflite/read/index.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { convert, UnsupportedError, UsageError } from "../../../src/index.js";
import { scratch } from "../../harness/files.js";
import { PYTHON, python } from "../../harness/python.js";
import { expectSameAnswers, runFile } from "../../harness/runtimes.js";
import { expectOutputs, type Feed } from "../../harness/tensors.js";

const files = new Map();

/** The file, its feeds, LiteRT's answers and its ops. */
async function fileOf(maker: string, name: string, ...rest: string[]) {
  if (!files.has(name)) files.set(name, await python(`tflite_cases.files.${maker}`, name, scratch(), ...rest));
  return files.get(name);
}

async function expectSame(maker: string, name: string, tolerance?: number) {
  const { path, feeds, expected } = await fileOf(maker, name);
  return expectSameAnswers(path, "onnx", feeds, { expected, tolerance });
}

/** LiteRT's answers are those of consecutive calls, so each NAME_next is fed back as NAME, from zeros. */
async function expectSameCalls(maker: string, name: string): Promise<readonly string[]> {
  const { path, feeds, expected } = await fileOf(maker, name);
  const output = `${scratch()}/model.onnx`;
  const { inputs, state: pairs } = await convert(path, { output });
  const states = pairs.map(({ input }) => input);
  const ports = inputs.filter((port) => states.includes(port.name));
  let state: Feed = Object.fromEntries(
    ports.map((port) => [port.name, Tensor.generate(port.dtype, port.shape, () => 0)]),
  );
  for (const [call, feed] of feeds.entries()) {
    const [results] = (await runFile(output, [{ ...feed, ...state }])).results;
    state = Object.fromEntries(states.map((kept) => [kept, results[`${kept}_next`]]));
    const answers = Object.entries(results).filter(([key]) => !states.includes(key.replace(/_next$/, "")));
    expectOutputs([Object.fromEntries(answers)], [expected[call]], `call ${call}`);
  }
  return states;
}

const failure = (path: string, options = {}) =>
  convert(path, { output: `${scratch()}/model.onnx`, ...options }).catch((error) => error);

// biome-ignore format: a list of names
const FAMILIES = [
  "unary", "binary", "reductions", "shapes", "slices", "indexing", "matrices", "convolutions", "dilated", "pools",
  "normalisation", "resizing", "detection", "spectra", "randomness",
];
const NETWORKS = ["outlying_buffers", "float16", "pruned", "looped_gru", "control_flow", "table", "leftovers"];
const CIRCLE_OPS = ["INSTANCE_NORM", "RMS_NORM"];
const RECURRENT = ["lstms", "bidirectional", "rnns"];

describe("the same answers", () => {
  test.each(FAMILIES)("from the converter's ops for %s", (family) => expectSame("converted", family));
  test.each(NETWORKS)("from the model %s", (name) => expectSame("network", name));
  test("from ops and options that the converter no longer emits", () => expectSame("assemble", "rarities"));
  test("from a quantised embedding", () => expectSame("network", "embedding"));
  test("from weights past 2 GB", async () => {
    const { path, feeds, expected } = await python("tflite_cases.files.distant", scratch());
    await expectSameAnswers(path, "onnx", feeds, { expected });
  });
  test("from weights of four bits", () => expectSame("assemble", "nibbles"));
});

describe("state", () => {
  test.each(RECURRENT)("of the fused %s is fed back", async (name) => {
    expect((await expectSameCalls("assemble", name)).length).toBeGreaterThan(0);
  });

  test("of each fused Keras LSTM is two inputs", async () => {
    expect(await expectSameCalls("network", "fused_lstm")).toHaveLength(6);
  });

  test("is each resource variable that a call assigns, in loops and branches too", async () => {
    expect((await expectSameCalls("network", "variables")).toSorted()).toEqual(["calls", "total"]);
  });
});

describe("quantised models", () => {
  // LiteRT rounds where the converted model does not, so these may differ by a few of the output's 255 levels.
  const FEW_LEVELS = 3 / 255;

  test("with dynamic-range weights become float models", async () => {
    const { ops, summary } = await expectSame("network", "dynamic_range", FEW_LEVELS);
    expect(ops).not.toHaveProperty("DequantizeLinear");
    expect(summary.notes.join()).toMatch(/within quantisation error/);
  });

  test("keep their scales as pairs of QuantizeLinear and DequantizeLinear", async () => {
    const { ops, summary } = await expectSame("network", "int8", FEW_LEVELS);
    expect(Math.min(ops.QuantizeLinear, ops.DequantizeLinear)).toBeGreaterThan(5);
    expect(summary.notes.join()).toMatch(/within quantisation error/);
  });

  test("may have activations of 16 bits", () => expectSame("network", "int16", 1e-3));

  test("keep their integer inputs and outputs", async () => {
    const { path, feeds, expected } = await fileOf("network", "bytes_throughout");
    const output = `${scratch()}/model.onnx`;
    expect((await convert(path, { output })).notes.join()).toMatch(/"x" is quantised: it stands for/);
    for (const [i, { y }] of (await runFile(output, feeds)).results.entries()) {
      const distances = y.numbers().map((level, k) => Math.abs(level - expected[i].y.data[k]));
      expect(y.dtype).toBe("uint8");
      expect(Math.max(...distances)).toBeLessThanOrEqual(3);
    }
  });
});

test("one of several signatures has to be chosen", async () => {
  const { path, feeds, expected } = await fileOf("network", "two_signatures", "multiply");
  await expectSameAnswers(path, "onnx", feeds, { expected, options: { signature: "multiply" } });
  for (const options of [{}, { signature: "divide" }]) {
    const error = await failure(path, options);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(/--signature: add, multiply/);
  }
});

describe("Flex ops", () => {
  test.each(["flex", "flex_recurrent"])("of %s become builtins, and standard ONNX", async (name) => {
    const { path, feeds, expected, ops } = await fileOf("with_flex_ops", name);
    expect(ops.length).toBeGreaterThan(2);
    const builtins = await expectSameAnswers(path, "tflite", feeds, { expected });
    expect(builtins.ops).not.toHaveProperty("CUSTOM");
    await expectSameAnswers(path, "onnx", feeds, { expected });
  });

  test.each([[undefined], [PYTHON]])("are verified, with the Python %s", async (python) => {
    const { path } = await fileOf("with_flex_ops", "flex");
    const { verification } = await convert(path, { output: `${scratch()}/model.tflite`, verify: true, python });
    expect(verification.engines.source).toMatch(python ? "TensorFlow Lite" : "interpreter");
  });
});

describe("the custom ops of stock models", () => {
  const DETECTORS = {
    "the best class of each box": [{}],
    "two classes for each box": [{ max_classes_per_detection: 2 }],
    "each class apart": [{ use_regular_nms: true, detections_per_class: 3 }],
    "bytes, with equal scores": [{}, true],
    "bytes, and each class apart": [{ use_regular_nms: true }, true],
  };

  test.each(Object.entries(DETECTORS))("detection of %s", async (_, settings) => {
    const { path, feeds, expected } = await python("tflite_cases.custom.detection", scratch(), ...settings);
    for (const to of ["onnx", "savedmodel", "tflite"]) await expectSameAnswers(path, to, feeds, { expected });
  });

  test("MediaPipe's layers", async () => {
    const { path, feeds, expected } = await python("tflite_cases.custom.mediapipe", scratch());
    for (const to of ["onnx", "savedmodel", "tflite", "circle"]) await expectSameAnswers(path, to, feeds, { expected });
  });
});

test("other Flex and custom ops are refused by name, unless the outputs do without them", async () => {
  const [flex, custom] = [await fileOf("saved", "flex_unknown"), await fileOf("saved", "custom")];
  const error = await failure(flex);
  expect(error).toBeInstanceOf(UnsupportedError);
  expect(error.blockers.map(({ op }) => op)).toContain("FlexStringToNumber");
  expect((await failure(custom)).message).toMatch(/Erf .*this custom op is not supported/);
  const [feeds, expected] = [[{ x: Tensor.of("float32", [2], [-1, 2]) }], [{ z: Tensor.of("float32", [2], [0, 2]) }]];
  await expectSameAnswers(flex, "onnx", feeds, { expected, options: { outputs: ["z"] } });
});

test("an input of unknown rank needs a shape", async () => {
  const path = await fileOf("saved", "unranked");
  expect((await failure(path)).message).toMatch(/Add --shape x=/);
  const [feeds, expected] = [[{ x: Tensor.of("float32", [2], [-1, 2]) }], [{ y: Tensor.of("float32", [2], [0, 2]) }]];
  await expectSameAnswers(path, "onnx", feeds, { expected, options: { shapes: { x: [-1] } } });
});

test.each(CIRCLE_OPS)("Circle's own %s is read", (name) => expectSame("circle", name));

test("every builtin that is read has a case", async () => {
  const groups = {
    converted: FAMILIES,
    circle: CIRCLE_OPS,
    network: [...NETWORKS, "int8", "variables"],
    assemble: [...RECURRENT, "rarities"],
  };
  const tested = new Set(customOpNames);
  for (const [maker, names] of Object.entries(groups)) {
    for (const name of names) for (const op of (await fileOf(maker, name)).ops) tested.add(op);
  }
  expect(supportedOps.filter((op) => !tested.has(op))).toEqual([]);
});
