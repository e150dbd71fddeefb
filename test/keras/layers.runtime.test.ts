import { describe, test } from "vitest";
import { scratch } from "../harness/files.js";
import { interpretModel } from "../harness/models.js";
import { python } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";
import { expectOutputs } from "../harness/tensors.js";
import { readFile } from "./reading.js";

const FAMILIES = [
  ...["dense", "activations", "merging", "reshaping", "windows", "windows_channels_first", "any_image_size"],
  ...["normalization", "attention", "recurrent", "convolutional_recurrent", "time_distributed", "masks"],
  ...["images", "categories", "crosses", "words", "operations", "nesting"],
];

/** Keras cannot save an adapted vocabulary as `.h5`. */
const ARCHIVE_ONLY = ["categories", "words"];

describe.each([2, 3])("Keras %i", (version) => {
  test.each(FAMILIES)("%s", async (family) => {
    const extensions = ARCHIVE_ONLY.includes(family) ? ["keras"] : ["keras", "h5"];
    const { paths, feeds, expected } = await python(
      "keras_cases.saving.save_family",
      family,
      version,
      extensions,
      scratch(),
    );
    for (const path of paths) {
      const model = await readFile(path);
      const results = feeds.map((feed) => interpretModel(model, feed));
      expectOutputs(results, expected, path);
    }
    await expectSameAnswers(paths[0], "onnx", feeds, { expected });
  });
});
