import { circleTarget } from "../../../src/formats/circle/index.js";
import type { WriteOptions } from "../../../src/formats/format.js";
import { tfliteTarget } from "../../../src/formats/tflite/write/index.js";
import type { Model } from "../../../src/graph/graph.js";
import { FILE_NAMES, writeModel } from "../../harness/files.js";
import { interpretModel } from "../../harness/models.js";
import { runFile } from "../../harness/runtimes.js";
import { expectOutputs, type Feed } from "../../harness/tensors.js";

export const PROFILES = ["tflite", "circle"] as const;
export type Profile = (typeof PROFILES)[number];

export const written = (model: Model, profile: Profile, options?: WriteOptions) =>
  writeModel(model, profile === "tflite" ? tfliteTarget : circleTarget, FILE_NAMES[profile], options);

/** Expects LiteRT or `onert` to give, for the lowered model, what the interpreter gives for the model as it is. */
export async function expectRuns(model: Model, profile: Profile, feeds: readonly Feed[], options?: WriteOptions) {
  const path = await written(model, profile, options);
  const run = await runFile(path, feeds);
  expectOutputs(
    run.results,
    feeds.map((feed) => interpretModel(model, feed)),
    profile,
  );
  return { ...run, path };
}
