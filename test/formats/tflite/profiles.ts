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

const REFUSED_IN_CIRCLE = [
  // Dtypes, ranks and empty tensors that onert lacks.
  /int8|uint64|float16|float64|strings|^cast (from|wraps)|rank 7|(of|at) nothing|no steps/,
  /^(bits of|reduce_\w+|reduce_\w+ of large|arg_max and arg_min of tied|matmul) int64/,
  /one of them 0|^(shape|range of a size|split|slice|reduce_any|reduce_all)$/,
  // Sizes that are computed.
  /given (shape|repeats|int|float32$|bounds|amounts|sizes)|the data picks|different sizes|fewer steps|while that stacks|that grows|list (edits|with|that)|ragged list/,
  // Ops that onert or luci lacks.
  /random numbers|non_zero|top_k|suppress|scatter_\w+ (replace|of single)/,
];

/** The names of the op cases that each profile refuses. */
export const REFUSED = {
  tflite: /float64|strings|ragged list/,
  circle: new RegExp(REFUSED_IN_CIRCLE.map(({ source }) => source).join("|")),
};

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
