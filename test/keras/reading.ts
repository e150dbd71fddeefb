import { readFileSync } from "node:fs";
import { memoryFolder } from "../../src/formats/folder.js";
import type { ReadOptions } from "../../src/formats/format.js";
import { readKeras } from "../../src/formats/keras/read/index.js";
import { checkGraph } from "../../src/ops/checker.js";

export async function readBytes(bytes: Uint8Array, options: ReadOptions = {}) {
  const model = await readKeras({ folder: memoryFolder([["model", bytes]]), file: "model" }, options);
  checkGraph(model.graph);
  return model;
}

export const readFile = (path: string, options?: ReadOptions) => readBytes(readFileSync(path), options);
