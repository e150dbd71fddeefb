import { InvalidModelError } from "../graph/errors.js";
import type { Format } from "./descriptor.js";
import { normalizePath } from "./folder.js";
import type { Folder, Source } from "./format.js";
import { fileLookalike, folderLookalike, refusePointer } from "./lookalikes.js";
import { Outline } from "./outline.js";
import { formats, type SourceFormat } from "./registry.js";

export interface DetectedSource extends Source {
  readonly format: SourceFormat;
}

const labels = formats.map(({ label }) => label);
const anyModel = `an ${labels.slice(0, -1).join(", ")} or ${labels.at(-1)} model`;
const layouts = formats.flatMap(({ folder }) => folder ?? []);
/** The first fields of a protobuf hold nearly all of a model. */
const FIELDS_MEASURED = 64;
/** Folders around a model that hold nothing else. A link may make them endless. */
const MOST_WRAPPERS = 8;

/** Finds the model in the file `file` of `folder`, or in the folder itself, by content. `label` names it in errors. */
export function detect(folder: Folder, file: string | undefined, label: string): Promise<DetectedSource> {
  return file === undefined ? detectInFolder(folder, label) : detectFile(folder, file, label);
}

/** The main files of the models that go by the name `prefix`. */
export const mainFilesNamed = (prefix: string): string[] =>
  formats.flatMap(({ detection: { siblings } }) => (siblings ? prefix + siblings.main : []));

/** The main files of the models that `file` may be a part of. */
const mainFilesOf = (file: string): string[] =>
  formats.flatMap(({ detection: { siblings } }) =>
    siblings?.parts.test(file) ? file.replace(siblings.parts, siblings.main) : [],
  );

async function detectFile(folder: Folder, file: string, label: string): Promise<DetectedSource> {
  const size = folder.size(file);
  if (size === 0) throw new InvalidModelError(`${label} is empty`);
  refusePointer(folder, file, label);
  const head = String.fromCharCode(...folder.read(file, 0, Math.min(size, 1024)));
  const found = ({ name }: Format<SourceFormat>) => ({ format: name, folder, file });

  const marked = formats.find(({ detection }) => detection.hasMagic?.(head));
  if (marked) return found(marked);
  if (head.startsWith("PK\x03\x04")) {
    const { openZip } = await import("./zip.js");
    const contents = await openZip(folder.read(file), label);
    const isZippedFolder = layouts.some(({ mainFile }) => contents.has(mainFile));
    const archived = formats.find(({ detection: { archive } }) => archive && contents.has(archive.mainFile));
    return archived && !isZippedFolder && !folderLookalike(contents, [])
      ? found(archived)
      : detectInFolder(contents, label);
  }
  const lookalike = fileLookalike(head);
  if (lookalike) throw new InvalidModelError(`${label} is ${lookalike}`);

  const mainFile = mainFilesOf(file).find((name) => folder.has(name));
  if (mainFile) return detectFile(folder, mainFile, label);

  const outline = new Outline({ folder, file });
  const protobuf = formats.find(({ detection }) => detection.hasFields?.(outline));
  if (!protobuf) throw new InvalidModelError(`${label} is not ${anyModel}`);
  const end = outline.claimedEnd(FIELDS_MEASURED);
  if (end > size) throw new InvalidModelError(`${label} is cut off: it has ${size} bytes of at least ${end}`);
  return found(protobuf);
}

function isNamedLikeModel(file: string): boolean {
  if (layouts.some(({ parts }) => parts.test(file))) return false;
  const extensions = formats.flatMap((format) => (format.folder ? [] : format.extensions));
  return extensions.some((extension) => file.toLowerCase().endsWith(`.${extension}`));
}

async function detectInFolder(folder: Folder, label: string, depth = 0): Promise<DetectedSource> {
  // The second pattern is what macOS adds to archives and to copies on other file systems.
  const entries = folder.list().filter((name) => !/^\.|^__MACOSX$/.test(name));
  const has = (name: string) => entries.includes(name);
  const inside = (file: string) => detectFile(folder, file, `${label}/${file}`);

  // The text form of a main file is looked at too, so that the error can say what it is.
  const main = layouts.flatMap(({ mainFile }) => [mainFile, `${mainFile}txt`]).find(has);
  if (main) return inside(main);
  for (const { name, detection } of formats) {
    const { archive } = detection;
    if (archive && has(archive.mainFile) && archive.parts.every(has)) {
      return { format: name, folder, file: archive.mainFile };
    }
  }

  const models = entries.filter(isNamedLikeModel);
  const folders = entries.filter((name) => layouts.some(({ mainFile }) => folder.has(`${name}/${mainFile}`)));
  const candidates = [...models, ...folders];
  if (candidates.length > 1) {
    throw new InvalidModelError(`${label} holds several models; name one of them: ${candidates.join(", ")}`);
  }
  if (models.length === 1) return inside(models[0]);
  const within = (name: string) => detectInFolder(subfolder(folder, name), `${label}/${name}`, depth + 1);
  if (folders.length === 1) return within(folders[0]);
  const lookalike = folderLookalike(folder, entries);
  if (lookalike) throw new InvalidModelError(`${label} is ${lookalike}`);
  // An archive of a folder holds that folder, and nothing else.
  if (entries.length === 1 && folder.list(entries[0]).length > 0 && depth < MOST_WRAPPERS) return within(entries[0]);
  const mainFiles = layouts.map(({ mainFile }) => mainFile);
  throw new InvalidModelError(`${label} holds no ${mainFiles.join(", no ")} and no other model`);
}

function subfolder(parent: Folder, name: string): Folder {
  const under = (path: string) => `${name}/${normalizePath(path)}`;
  return {
    has: (path) => parent.has(under(path)),
    list: (path = "") => parent.list(under(path)),
    size: (path) => parent.size(under(path)),
    read: (path, offset, length) => parent.read(under(path), offset, length),
  };
}
