import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Target, WriteOptions } from "../../src/formats/format.js";
import type { Model } from "../../src/graph/graph.js";
import { Tensor } from "../../src/graph/tensor.js";
import { checkGraph } from "../../src/ops/checker.js";
import { changeInterface } from "../../src/passes/interface/change.js";
import { prepare } from "../../src/passes/pipeline.js";

export const FILE_NAMES = {
  onnx: "model.onnx",
  savedmodel: "saved_model",
  tflite: "model.tflite",
  circle: "model.circle",
};
export type TargetName = keyof typeof FILE_NAMES;

/** A new empty folder, which is removed when the test run ends. */
export function scratch(): string {
  return mkdtempSync(join(process.env.TENSORFERRY_SCRATCH, "t-"));
}

/** Vitest's global set-up: makes the folder that holds all scratch folders, and removes it. */
export function setup() {
  const root = mkdtempSync(join(tmpdir(), "tensorferry-"));
  process.env.TENSORFERRY_SCRATCH = root;
  return () => rmSync(root, { recursive: true, force: true });
}

/** Lowers a model, checking the graph after each pass, and writes it to a scratch folder. Gives its path. */
export async function writeModel(
  model: Model,
  target: Target,
  name: string,
  options: WriteOptions = {},
): Promise<string> {
  const fitted = target.fitInterface ? changeInterface(model, target.fitInterface(model)) : model;
  const lowered = prepare(fitted, target.capabilities(options), {
    ...options,
    onPass: (_, graph) => checkGraph(graph),
  });
  const folder = scratch();
  const { files } = await target.write(lowered, name, options);
  for (const file of files) {
    const path = join(folder, file.path);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "");
    for (const chunk of file.chunks) appendFileSync(path, chunk instanceof Tensor ? chunk.bytes() : chunk);
  }
  return join(folder, name);
}
