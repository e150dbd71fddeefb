// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns match binary files
import { InvalidModelError } from "../graph/errors.js";
import type { Format } from "./descriptor.js";
import { normalizePath } from "./folder.js";
import type { Folder, Source } from "./format.js";
import { formats, type SourceFormat } from "./registry.js";

export interface DetectedSource extends Source {
  readonly format: SourceFormat;
}

const labels = formats.map(({ label }) => label);
const anyModel = `an ${labels.slice(0, -1).join(", ")} or ${labels.at(-1)} model`;
const layouts = formats.flatMap(({ folder }) => folder ?? []);
const exportFromTorch = "export it to ONNX first, with torch.onnx.export";

/** Files that are often passed by mistake, by their first bytes read as Latin-1. */
const lookalikes: [RegExp, string][] = [
  [/^version https:\/\/git-lfs/, "a Git LFS pointer, not the model itself: fetch the model with `git lfs pull`"],
  [/^\s*<(!doctype|html|\?xml)/i, "a web page, not a model: download the raw file"],
  [/^\x1f\x8b/, "a gzip archive: unpack it first"],
  [/^.{257}ustar/s, "a tar archive: unpack it first"],
  [/^\x80[\x02-\x05]/, `a Python pickle, as PyTorch saves: ${exportFromTorch}`],
  [/^GGUF/, "a GGUF file, which holds weights but no graph"],
  [/^.{4}\0{4}\{"/s, "a safetensors file, which holds weights but no graph"],
  [/^\x93NUMPY/, "a NumPy array, not a model"],
  [/^.{4}ORTM/s, "an ONNX Runtime .ort file: pass the .onnx file that it was made from"],
  [/^\s*(node|saved_model_schema_version|meta_info_def|ir_version)\s*[{:]/, "a text protobuf: save it in binary form"],
  [/^\s*\{\s*"/, `a JSON file, not ${anyModel}`],
];

/** What makes a folder a model of its own, or a PyTorch file that has been unpacked. */
const PICKLE = "data.pkl";
const markers = [...layouts.map(({ mainFile }) => mainFile), PICKLE];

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
  const head = String.fromCharCode(...folder.read(file, 0, Math.min(size, 1024)));
  const found = ({ name }: Format<SourceFormat>) => ({ format: name, folder, file });

  const marked = formats.find(({ detection }) => detection.hasMagic?.(head));
  if (marked) return found(marked);
  if (head.startsWith("PK\x03\x04")) {
    const { openZip } = await import("./zip.js");
    const contents = await openZip(folder.read(file), label);
    const isZippedFolder = layouts.some(({ mainFile }) => contents.has(mainFile));
    const archived = formats.find(({ detection: { archive } }) => archive && contents.has(archive.mainFile));
    return archived && !isZippedFolder ? found(archived) : detectInFolder(contents, label);
  }
  const lookalike = lookalikes.find(([pattern]) => pattern.test(head));
  if (lookalike) throw new InvalidModelError(`${label} is ${lookalike[1]}`);

  const mainFile = mainFilesOf(file).find((name) => folder.has(name));
  if (mainFile) return detectFile(folder, mainFile, label);

  const protobuf = formats.find(({ detection }) => detection.firstFields?.test(head));
  if (!protobuf) throw new InvalidModelError(`${label} is not ${anyModel}`);
  checkComplete(folder, file, label);
  return found(protobuf);
}

function isNamedLikeModel(file: string): boolean {
  if (layouts.some(({ parts }) => parts.includes(file))) return false;
  const extensions = formats.flatMap((format) => (format.folder ? [] : format.extensions));
  return extensions.some((extension) => file.toLowerCase().endsWith(`.${extension}`));
}

async function detectInFolder(folder: Folder, label: string): Promise<DetectedSource> {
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
  if (has(PICKLE)) throw new InvalidModelError(`${label} is a PyTorch file: ${exportFromTorch}`);

  const models = entries.filter(isNamedLikeModel);
  const folders = entries.filter((name) => markers.some((marker) => folder.has(`${name}/${marker}`)));
  const candidates = [...models, ...folders];
  if (candidates.length > 1) {
    throw new InvalidModelError(`${label} holds several models; name one of them: ${candidates.join(", ")}`);
  }
  if (models.length === 1) return inside(models[0]);
  if (folders.length === 1) return detectInFolder(subfolder(folder, folders[0]), `${label}/${folders[0]}`);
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

/** Walks the first top-level fields, which hold nearly all of a model, to see that the file is as long as they say. */
function checkComplete(folder: Folder, file: string, label: string): void {
  const size = folder.size(file);
  let end = 0;
  for (let field = 0; field < 64 && end < size; field++) {
    const bytes = folder.read(file, end, Math.min(20, size - end));
    let at = 0;
    const varint = () => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = bytes[at++] ?? 0;
        value += (byte & 127) * scale;
        if (byte < 128) return value;
      }
    };
    const wireType = varint() % 8;
    if (wireType !== 0 && wireType !== 2) return;
    const value = varint();
    end += at + (wireType === 2 ? value : 0);
  }
  if (end > size) throw new InvalidModelError(`${label} is cut off: it has ${size} bytes of at least ${end}`);
}
