/** Files that old versions of Keras wrote, with those versions' own answers. The scripts in old/ make them. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { interpretModel } from "../harness/models.js";
import { expectClose } from "../harness/tensors.js";
import { readBytes } from "./reading.js";

const folder = "test/keras/old";
const versions = readdirSync(folder).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);

/** The outputs that the file does not settle, and that the version which wrote it computed in the earlier way. */
const UNSETTLED = {
  "tensorflow-1.10": ["stacked"],
  "tensorflow-1.14": ["frozen"],
  "tensorflow-1.15": ["frozen"],
  "tensorflow-2.3": ["softmax"],
};

const tensorOf = ([dtype, shape, values]) => Tensor.of(dtype, shape, values);

describe.each(versions)("%s", (version) => {
  const archive = `${folder}/${version}.keras`;
  const bytes = existsSync(archive) ? readFileSync(archive) : gunzipSync(readFileSync(`${folder}/${version}.h5.gz`));
  const { feed, expected } = JSON.parse(readFileSync(`${folder}/${version}.json`, "utf8"));
  const inputs = Object.fromEntries(Object.entries(feed).map(([name, plain]) => [name, tensorOf(plain)]));

  test.each(Object.keys(expected))("%s", async (name) => {
    const reading = readBytes(bytes, { outputs: [name] });
    if (version === "tensorflow-1.14" && name === "bilinear") {
      await expect(reading).rejects.toThrow("do not save whether it is nearest or bilinear");
    } else if (UNSETTLED[version]?.includes(name)) {
      expect((await reading).notes).toEqual([expect.stringMatching(`does not say which of TensorFlow .* "${name}"`)]);
    } else expectClose(interpretModel(await reading, inputs)[name], tensorOf(expected[name]), name);
  });
});
