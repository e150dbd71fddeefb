import { expect, test } from "vitest";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";

test.each([
  ["MobileNetV2", 2],
  ["ResNet50", 3],
  ["EfficientNetB0", 3],
])("%s from Keras %i matches from both file formats, in ONNX and TFLite", async (name, version) => {
  const saved = await python("keras_cases.saving.save_application", name, version, ["h5", "keras"], scratch());
  const { paths, feeds, expected } = saved;
  const logits = Object.values(expected[0])[0].numbers();
  expect(Math.abs(logits[0] - logits[10]), "the two images give different answers").toBeGreaterThan(1e-3);
  for (const path of paths) {
    for (const target of ["onnx", "tflite"] as const) await expectSameAnswers(path, target, feeds, { expected });
  }
});
