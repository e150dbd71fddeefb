/** Whatever the TFLite and Circle writers make of the core ops reads back with the same answers. */
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { memoryFolder } from "../../../src/formats/folder.js";
import { readTflite } from "../../../src/formats/tflite/read/index.js";
import { interpretModel } from "../../harness/models.js";
import { expectClose } from "../../harness/tensors.js";
import { modelOf } from "../../ops/replay.js";
import { FAMILIES } from "../../ops/suite.js";
import { PROFILES, REFUSED, written } from "./profiles.js";

const TOLERANCES = { float16: 2e-3, bfloat16: 2e-2 };

describe.each(PROFILES)("%s", (profile) => {
  test.each(Object.entries(FAMILIES))("%s", async (_, cases) => {
    const problems: string[] = [];
    // The replay of these cases holds that the listed ones are refused. Any other refusal is a failure here.
    for (const item of cases.filter(({ name }) => !REFUSED[profile].test(name))) {
      const { model, feeds } = modelOf([item], { dynamic: profile === "tflite" });
      try {
        const path = await written(model, profile);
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
