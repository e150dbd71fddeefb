import { detect } from "../formats/detect.js";
import { memoryFolder, normalizePath } from "../formats/folder.js";
import type { ReadOptions } from "../formats/format.js";
import { ModelFile } from "../formats/model-file.js";

type Bytes = Uint8Array | ArrayBuffer;

/** One file, which may be a zip archive, or a model's files by their paths. */
export type ModelBytes = Bytes | ReadonlyMap<string, Bytes> | Readonly<Record<string, Bytes>>;

const isBytes = (model: ModelBytes): model is Bytes => ArrayBuffer.isView(model) || model instanceof ArrayBuffer;

const isMap = (model: ModelBytes): model is ReadonlyMap<string, Bytes> => model instanceof Map;

function filesOf(model: ModelBytes): [string, Bytes][] {
  if (isBytes(model)) return [["model", model]];
  return isMap(model) ? [...model] : Object.entries(model);
}

export async function openBytes(model: ModelBytes, options: ReadOptions): Promise<ModelFile> {
  const given = filesOf(model);
  const folder = memoryFolder(
    given.map(([path, bytes]) => [path, ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes)]),
  );
  const only = given.length === 1 ? normalizePath(given[0][0]) : undefined;
  const detected = await detect(folder, only, only ?? "The folder");
  return new ModelFile(detected, only ?? detected.file, options);
}

/** Opens what a conversion gave: the file `name` with any files beside it, or the files in the folder `name`. */
export async function openOutput(files: ReadonlyMap<string, Uint8Array>, name: string): Promise<ModelFile> {
  const isFile = files.has(name);
  const prefixLength = isFile ? name.lastIndexOf("/") + 1 : name.length + 1;
  const folder = memoryFolder(Array.from(files, ([path, bytes]) => [path.slice(prefixLength), bytes]));
  const detected = await detect(folder, isFile ? name.slice(prefixLength) : undefined, name);
  return new ModelFile(detected, name, {});
}
