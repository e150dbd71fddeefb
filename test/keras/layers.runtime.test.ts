import { describe, test } from "vitest";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";
import { expectAnswers } from "./reading.js";

const FAMILIES = [
  ...["dense", "activations", "merging", "reshaping", "windows", "channels_first", "any_image_size"],
  ...["normalization", "attention", "recurrent", "convolutional_recurrent", "time_distributed", "masks"],
  ...["images", "categories", "crosses", "words", "operations", "nesting"],
];

/** Keras cannot save an adapted vocabulary as `.h5`, and Keras 3 fails on some of the image layers. */
const ARCHIVE_ONLY = { 2: ["categories", "words"], 3: ["categories", "words", "images"] };

describe.each([2, 3])("Keras %i", (version) => {
  test.each(FAMILIES)("%s", async (family) => {
    const extensions = ARCHIVE_ONLY[version].includes(family) ? ["keras"] : ["keras", "h5"];
    const saved = await python("keras_cases.saving.save_family", family, version, extensions, scratch());
    await expectAnswers(saved);
    const { paths, feeds, expected } = saved;
    await expectSameAnswers(paths[0], "onnx", feeds, { expected });
    if (version === 3 && family !== "words") await expectSameAnswers(paths[0], "tflite", feeds, { expected });
  });
});

test("TensorFlow's masks and slices on the tensors of Keras 2", async () => {
  const saved = await python("keras_cases.saving.save_family", "masks_and_slices", 2, ["h5"], scratch());
  await expectAnswers(saved);
  await expectSameAnswers(saved.paths[0], "onnx", saved.feeds, { expected: saved.expected });
});
