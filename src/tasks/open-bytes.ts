import { detect } from "../formats/detect.js";
import { memoryFolder, normalizePath } from "../formats/folder.js";
import type { ReadOptions } from "../formats/format.js";
import { ModelFile } from "../formats/model-file.js";

type Bytes = Uint8Array | ArrayBuffer;

/** One file, which may be a zip archive, or a model's files by their paths. */
export type ModelBytes = Bytes | ReadonlyMap<string, Bytes> | Readonly<Record<string, Bytes>>;

const isBytes = (model: ModelBytes): model is Bytes => ArrayBuffer.isView(model) || model instanceof ArrayBuffer;

export function openBytes(model: ModelBytes, options: ReadOptions): ModelFile {
  const given: [string, Bytes][] = isBytes(model)
    ? [["model", model]]
    : model instanceof Map
      ? [...model]
      : Object.entries(model);
  const folder = memoryFolder(
    given.map(([path, bytes]) => [path, ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes)]),
  );
  const only = given.length === 1 ? normalizePath(given[0][0]) : undefined;
  const detected = detect(folder, only, only ?? "The folder");
  return new ModelFile(detected, only ?? detected.file, options);
}
