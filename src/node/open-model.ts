import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { detect } from "../formats/detect.js";
import type { Folder, ReadOptions } from "../formats/format.js";
import { ModelFile } from "../formats/model-file.js";
import { didYouMean } from "../formats/suggest.js";
import { InvalidModelError, UsageError } from "../graph/errors.js";
import { DiskFolder, reading } from "./disk-folder.js";

export interface DiskModel {
  readonly file: ModelFile;
  /** The real paths of the files that were read so far. */
  inputs(): string[];
}

/** Finds the model at `path`. With `dataFolder`, the files that it names lie there and not beside it. */
export function openModel(path: string, options: ReadOptions, dataFolder?: string): DiskModel {
  if (typeof path !== "string" || path === "") throw new UsageError("The model's path is missing");
  if (!existsSync(path)) {
    // TensorFlow names a checkpoint by the prefix of its files.
    if (existsSync(`${path}.meta`)) return openModel(`${path}.meta`, options);
    const siblings = statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()
      ? folderAt(dirname(path)).list()
      : [];
    throw new InvalidModelError(`${path} does not exist${didYouMean(basename(path), siblings)}`);
  }
  const name = reading(path, () => statSync(path)).isDirectory() ? undefined : basename(path);
  const root = resolve(name === undefined ? path : dirname(path));
  const disk = folderAt(root, name ?? "saved_model.pb");
  const detected = detect(disk, name, path);
  const data = dataFolder === undefined ? disk : folderAt(dataFolder);
  const from = (file: string) => (file === detected.file ? detected.folder : data);
  const split: Folder = {
    has: (file) => from(file).has(file),
    list: (folder) => data.list(folder),
    size: (file) => from(file).size(file),
    read: (file, offset, length) => from(file).read(file, offset, length),
  };
  const onDisk = detected.folder === disk ? join(root, detected.file) : undefined;
  return {
    file: new ModelFile(data === disk ? detected : { ...detected, folder: split }, path, options, onDisk),
    inputs: () => [...disk.used, ...data.used],
  };
}

/** Where the main file is itself a link, as in a download cache, the folder that it leads to is the model's too. */
function folderAt(root: string, main?: string): DiskFolder {
  return reading(root, () => {
    const linked = main !== undefined && existsSync(join(root, main)) ? [dirname(realpathSync(join(root, main)))] : [];
    return new DiskFolder(root, [realpathSync(root), ...linked]);
  });
}
