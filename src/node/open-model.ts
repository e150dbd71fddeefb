import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { detect, mainFilesNamed } from "../formats/detect.js";
import type { Folder, ReadOptions } from "../formats/format.js";
import { ModelFile } from "../formats/model-file.js";
import { formats } from "../formats/registry.js";
import { didYouMean } from "../formats/suggest.js";
import { InvalidModelError, UsageError } from "../graph/errors.js";
import { DiskFolder, reading } from "./disk-folder.js";

export interface DiskModel {
  readonly file: ModelFile;
  /** The real paths of the files that were read so far. */
  inputs(): string[];
}

/** Finds the model at `path`. With `dataFolder`, the files that it names lie there and not beside it. */
export async function openModel(path: string, options: ReadOptions, dataFolder?: string): Promise<DiskModel> {
  if (typeof path !== "string" || path === "") throw new UsageError("The model's path is missing");
  if (!existsSync(path)) {
    const mainFile = mainFilesNamed(path).find(existsSync);
    if (mainFile) return openModel(mainFile, options);
    const siblings = statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()
      ? folderAt(dirname(path)).list()
      : [];
    throw new InvalidModelError(`${path} does not exist${didYouMean(basename(path), siblings)}`);
  }
  const name = reading(path, () => statSync(path)).isDirectory() ? undefined : basename(path);
  const root = resolve(name === undefined ? path : dirname(path));
  const disk = folderAt(root, name === undefined ? formats.flatMap(({ folder }) => folder?.mainFile ?? []) : [name]);
  const detected = await detect(disk, name, path);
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
function folderAt(root: string, mainFiles: readonly string[] = []): DiskFolder {
  return reading(root, () => {
    const present = mainFiles.map((file) => join(root, file)).filter(existsSync);
    const linked = present.map((path) => dirname(realpathSync(path)));
    return new DiskFolder(root, [realpathSync(root), ...linked]);
  });
}
