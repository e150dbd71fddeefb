/** Models that real TensorFlow builds and runs. */
import { join } from "node:path";
import { scratch, type TargetName } from "../../harness/files.js";
import { python } from "../../harness/python.js";
import { expectSameAnswers } from "../../harness/runtimes.js";
import type { Feed } from "../../harness/tensors.js";

export const TARGETS = ["onnx", "tflite"] as const;

export interface Built {
  path: string;
  samples: { inputs: Feed; outputs: Feed }[];
}

/** Calls a builder in test/python when the model is first asked for. */
export function lazily(builder: string, ...args: unknown[]): () => Promise<Built> {
  let built: Promise<Built>;
  return () => {
    const path = join(scratch(), "saved_model");
    built ??= python(builder, path, ...args).then((samples) => ({ path, samples }));
    return built;
  };
}

/** Converts the SavedModel, or `file` in its folder, and expects TensorFlow's answers. */
export function expectSamples({ path, samples }: Built, to: TargetName, file = "", options: object = {}) {
  const [feeds, expected] = [samples.map(({ inputs }) => inputs), samples.map(({ outputs }) => outputs)];
  return expectSameAnswers(join(path, file), to, feeds, { expected, options });
}
