import { readFileSync } from "node:fs";
import { memoryFolder } from "../../src/formats/folder.js";
import type { ReadOptions } from "../../src/formats/format.js";
import { readKeras } from "../../src/formats/keras/read/index.js";
import { checkGraph } from "../../src/ops/checker.js";
import { interpretModel } from "../harness/models.js";
import { expectOutputs } from "../harness/tensors.js";

export async function readBytes(bytes: Uint8Array, options: ReadOptions = {}) {
  const model = await readKeras({ folder: memoryFolder([["model", bytes]]), file: "model" }, options);
  checkGraph(model.graph);
  return model;
}

export const readFile = (path: string, options?: ReadOptions) => readBytes(readFileSync(path), options);

/** Expects each file that Python saved to give, in the interpreter, what Keras gave. Returns the last model. */
export async function expectAnswers({ paths, feeds, expected }, tolerance?: number) {
  const models = await Promise.all(paths.map((path) => readFile(path)));
  for (const [i, model] of models.entries()) {
    const results = feeds.map((feed) => interpretModel(model, feed));
    expectOutputs(results, expected, paths[i], tolerance);
  }
  return models.at(-1);
}
