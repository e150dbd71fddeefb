/** TextVectorization, from a Keras file and from a SavedModel, has to give Keras's own tokens. */
import { describe, expect, test } from "vitest";
import { convert } from "../../src/index.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";

const SOURCES = {
  "a Keras 2 file": (family) => python("keras_cases.saving.save_family", family, 2, ["keras"], scratch()),
  "a Keras 3 file": (family) => python("keras_cases.saving.save_family", family, 3, ["keras"], scratch()),
  "a SavedModel": (family) => python("keras_cases.saving.export_family", family, 2, scratch()),
};

describe.each(Object.entries(SOURCES))("%s", (_, save) => {
  test("of words converts to a SavedModel, and to standard ONNX", async () => {
    const { paths, feeds, expected } = await save("text");
    await expectSameAnswers(paths[0], "savedmodel", feeds, { expected });
    const { ops } = await expectSameAnswers(paths[0], "onnx", feeds, { expected });
    expect(ops).not.toHaveProperty("StringECMARegexReplace");
    const shorter = await expectSameAnswers(paths[0], "onnx", feeds, { expected, options: { contribOps: true } });
    expect(shorter.ops).not.toHaveProperty("Loop");
    await expect(convert(paths[0], { output: `${scratch()}/m.onnx`, opset: 18 })).rejects.toThrow("Add --opset 20");
  });

  test("of characters needs --contrib-ops in ONNX", async () => {
    const { paths, feeds, expected } = await save("characters");
    await expectSameAnswers(paths[0], "savedmodel", feeds, { expected });
    await expect(convert(paths[0], { output: `${scratch()}/m.onnx` })).rejects.toThrow("Add --contrib-ops");
    await expectSameAnswers(paths[0], "onnx", feeds, { expected, options: { contribOps: true } });
  });
});
