/** Each family of test/python/tf_op_cases is one graph, whose outputs are held against TensorFlow's. */
import { describe, expect, test } from "vitest";
import { opTranslators } from "../../../src/formats/tensorflow/read/ops/index.js";
import { textOps } from "../../../src/formats/tensorflow/read/ops/text.js";
import { convert, UnsupportedError } from "../../../src/index.js";
import { scratch } from "../../harness/files.js";
import { python } from "../../harness/python.js";
import { expectSameAnswers, runFile } from "../../harness/runtimes.js";
import { expectDefaultsToChangeNothing } from "./defaults.js";
import { expectMiswiringsToEndCleanly } from "./miswired.js";

// biome-ignore format: a list of names
const FAMILIES = [
  "unary", "binary", "reductions", "randomness", "shapes", "slices", "indexing", "ragged", "matrices", "convolutions", "dilated",
  "pools", "normalisation", "channels_first", "resizing", "images", "detection", "spectra", "complex_numbers",
];

const graphs = new Map();

async function graphOf(family: string) {
  graphs.set(family, graphs.get(family) ?? (await python("tf_op_cases.graphs.save", family, scratch())));
  const { path, feeds, expected } = graphs.get(family);
  return { path, feeds, expected, ports: { inputs: Object.keys(feeds[0]), outputs: Object.keys(expected[0]) } };
}

describe.each(FAMILIES)("%s", (family) => {
  test("gives TensorFlow's answers in ONNX Runtime, at three sizes", async () => {
    const { path, feeds, expected, ports } = await graphOf(family);
    await expectSameAnswers(path, "onnx", feeds, { expected, options: ports });
  });

  test("reads the same with its default attributes as without", async () => {
    const { path, ports } = await graphOf(family);
    await expectDefaultsToChangeNothing(path, ports);
  });

  test("ends in a model or a typed error, whichever node is miswired", async () => {
    await expectMiswiringsToEndCleanly((await graphOf(family)).path);
  });

  test("gives TensorFlow's answers in LiteRT, with fixed sizes", async () => {
    const { path, feeds, expected, ports } = await graphOf(family);
    const shapes = Object.fromEntries(ports.inputs.map((name) => [name, feeds[1][name].shape]));
    await expectSameAnswers(path, "tflite", [feeds[1]], { expected: [expected[1]], options: { ...ports, shapes } });
  });
});

test("every op that is translated has a case", async () => {
  const tested = await python("tf_op_cases.graphs.ops_in", FAMILIES);
  // The ops on text have their cases in text.runtime.test.ts.
  expect(Object.keys(opTranslators).filter((op) => !tested.includes(op) && !(op in textOps))).toEqual([]);
});

test("a convolution between SpaceToBatchND and BatchToSpaceND is one dilated convolution, with dynamic sizes too", async () => {
  const { path, feeds, expected, ports } = await graphOf("dilated");
  const { ops } = await expectSameAnswers(path, "onnx", feeds, { expected, options: ports });
  expect(ops.Conv).toBe(ports.outputs.length);
  expect(["Pad", "Slice", "Reshape", "Shape"].filter((op) => op in ops)).toEqual([]);
});

test("GELU, which TensorFlow writes with Erfc, is one op", async () => {
  const { path } = await graphOf("unary");
  const output = `${scratch()}/model.tflite`;
  await convert(path, { output, outputs: ["case_gelu_0"] });
  expect((await runFile(output, [])).ops).toEqual({ GELU: 1 });
});

test("one error names each op that cannot be translated, and why", async () => {
  const { path } = await graphOf("refusals");
  const error = await convert(path, { to: "onnx", output: `${scratch()}/model.onnx` }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UnsupportedError);
  // A size would mend the Squeeze, and is asked for once nothing else blocks.
  expect(error.message).not.toMatch(/Squeeze|--dim/);
  expect(error.message).toMatch(/Sum .*the list of axes has to be a constant/);
  expect(error.message).toMatch(/Bitcast .*float32 cannot be read as int32/);
  expect(error.message).toMatch(/Tanh .*complex operands/);
  expect(error.message).toMatch(/Svd /);
});
