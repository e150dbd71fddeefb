/** Whatever the TFLite and Circle writers make of the core ops reads back with the same answers. */
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { memoryFolder } from "../../../src/formats/folder.js";
import { readTflite } from "../../../src/formats/tflite/read/index.js";
import { UnsupportedError } from "../../../src/graph/errors.js";
import { interpretModel } from "../../harness/models.js";
import { expectClose } from "../../harness/tensors.js";
import { modelOf } from "../../ops/replay.js";
import { FAMILIES } from "../../ops/suite.js";
import { PROFILES, written } from "./profiles.js";

const TOLERANCES = { float16: 2e-3, bfloat16: 2e-2 };

describe.each(PROFILES)("%s", (profile) => {
  test.each(Object.entries(FAMILIES))("%s", async (_, cases) => {
    const problems: string[] = [];
    for (const item of cases) {
      const { model, feeds } = modelOf([item], { dynamic: profile === "tflite" });
      // Which cases a writer refuses is for its own tests to say.
      const path = await written(model, profile).catch((error) =>
        error instanceof UnsupportedError ? undefined : Promise.reject(error),
      );
      if (!path) continue;
      try {
        const back = await readTflite({ folder: memoryFolder([["model", readFileSync(path)]]), file: "model" }, {});
        expect([back.inputs, back.outputs]).toEqual([model.inputs, model.outputs]);
        for (const feed of feeds) {
          const [got, want] = [back, model].map((each) => interpretModel(each, feed));
          for (const name of model.outputs) expectClose(got[name], want[name], name, TOLERANCES[want[name].dtype]);
        }
      } catch (error) {
        problems.push(`${item.name}: ${error.message}`);
      }
    }
    expect(problems.join("\n")).toBe("");
  });
});
