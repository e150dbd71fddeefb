/** The ops of tf.strings against TensorFlow: in the interpreter, and on each target that can hold them. */
import { expect, test } from "vitest";
import { textOps } from "../../../src/formats/tensorflow/read/ops/text.js";
import { convert } from "../../../src/index.js";
import { openModel } from "../../../src/node/open-model.js";
import { scratch } from "../../harness/files.js";
import { interpretModel } from "../../harness/models.js";
import { python } from "../../harness/python.js";
import { expectSameAnswers } from "../../harness/runtimes.js";
import { expectOutputs } from "../../harness/tensors.js";

const saved = {};
for (const name of ["standard", "patterns", "unicode"])
  saved[name] = await python("tf_reader_cases.text.save", name, scratch());

const toOnnx = (name, options = {}) => convert(saved[name].path, { output: `${scratch()}/m.onnx`, ...options });

test.each(Object.keys(saved))("%s: the interpreter and a SavedModel give TensorFlow's answers", async (name) => {
  const { path, feeds, expected } = saved[name];
  const model = await (await openModel(path, {})).file.model();
  expectOutputs(
    feeds.map((feed) => interpretModel(model, feed)),
    expected,
  );
  await expectSameAnswers(path, "savedmodel", feeds, { expected });
});

test("standard ONNX splits, joins, and replaces characters and words, and can be read again", async () => {
  const { path, feeds, expected } = saved.standard;
  const written = await expectSameAnswers(path, "onnx", feeds, { expected });
  await expectSameAnswers(written.path, "savedmodel", feeds, { expected });
});

// The tests' Python has loaded TensorFlow, beside which the extensions' op for RE2 replaces nothing.
test("other patterns take onnxruntime-extensions", async () => {
  const { path, feeds, expected } = saved.patterns;
  await expect(toOnnx("patterns")).rejects.toThrow("Add --contrib-ops");
  await expectSameAnswers(path, "onnx", feeds, { expected, options: { contribOps: true } });
});

test.each([
  ["lower", "Unicode's rules"],
  ["between", "has to match at least one character"],
  ["head", "string_split"],
  ["codes", "code_point"],
])("ONNX refuses the output %s, for which it would give other answers", async (output, reason) => {
  await expect(toOnnx("unicode", { outputs: [output], contribOps: true })).rejects.toThrow(reason);
});

test("every op on text has a case", () => {
  const held = Object.values(saved).flatMap(({ ops }) => ops);
  expect([...Object.keys(textOps), "RaggedBincount"].filter((op) => !held.includes(op))).toEqual([]);
});
