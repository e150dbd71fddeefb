// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns match binary files
import { InvalidModelError } from "../graph/errors.js";
import { normalizePath } from "./folder.js";
import type { Folder, Source } from "./format.js";
import { openZip } from "./zip.js";

export type SourceFormat = "onnx" | "savedmodel" | "graphdef" | "checkpoint" | "keras" | "tflite" | "circle";

export interface DetectedSource extends Source {
  readonly format: SourceFormat;
}

const savedModelFile = "saved_model.pb";
const formats = "an ONNX, SavedModel, GraphDef, checkpoint, Keras, TFLite or Circle model";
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
  [/^\s*\{\s*"/, `a JSON file, not ${formats}`],
];

/** Finds the model in the file `file` of `folder`, or in the folder itself, by content. `label` names it in errors. */
export function detect(folder: Folder, file: string | undefined, label: string): DetectedSource {
  return file === undefined ? detectInFolder(folder, label) : detectFile(folder, file, label);
}

function detectFile(folder: Folder, file: string, label: string): DetectedSource {
  const size = folder.size(file);
  if (size === 0) throw new InvalidModelError(`${label} is empty`);
  const head = String.fromCharCode(...folder.read(file, 0, Math.min(size, 1024)));
  const found = (format: SourceFormat) => ({ format, folder, file });

  if (head.startsWith("TFL3", 4)) return found("tflite");
  if (head.startsWith("CIR0", 4)) return found("circle");
  if (head.startsWith("\x89HDF") || head.startsWith("\x89HDF", 512)) return found("keras");
  if (head.startsWith("PK\x03\x04")) {
    const archive = openZip(folder.read(file), label);
    if (archive.has("config.json") && !archive.has(savedModelFile)) return found("keras");
    return detectInFolder(archive, label);
  }
  const lookalike = lookalikes.find(([pattern]) => pattern.test(head));
  if (lookalike) throw new InvalidModelError(`${label} is ${lookalike[1]}`);

  const graphFile = file.replace(/\.(index|data-\d+-of-\d+)$/, ".meta");
  if (graphFile !== file && folder.has(graphFile)) return detectFile(folder, graphFile, label);

  const format = protobufFormat(head);
  if (!format) throw new InvalidModelError(`${label} is not ${formats}`);
  checkComplete(folder, file, label);
  return found(format);
}

function detectInFolder(folder: Folder, label: string): DetectedSource {
  // The second pattern is what macOS adds to archives and to copies on other file systems.
  const entries = folder.list().filter((name) => !/^\.|^__MACOSX$/.test(name));
  const inside = (file: string) => detectFile(folder, file, `${label}/${file}`);
  if (entries.includes(savedModelFile)) return inside(savedModelFile);
  if (entries.includes("saved_model.pbtxt")) return inside("saved_model.pbtxt");
  if (entries.includes("config.json") && entries.includes("model.weights.h5")) {
    return { format: "keras", folder, file: "config.json" };
  }
  if (entries.includes("data.pkl")) throw new InvalidModelError(`${label} is a PyTorch file: ${exportFromTorch}`);

  const parts = /^(fingerprint|keras_metadata)\.pb$/;
  const models = entries.filter(
    (name) => /\.(onnx|tflite|circle|keras|h5|hdf5|meta|pb)$/i.test(name) && !parts.test(name),
  );
  const folders = entries.filter((name) => folder.has(`${name}/${savedModelFile}`) || folder.has(`${name}/data.pkl`));
  const candidates = [...models, ...folders];
  if (candidates.length > 1) {
    throw new InvalidModelError(`${label} holds several models; name one of them: ${candidates.join(", ")}`);
  }
  if (models.length === 1) return inside(models[0]);
  if (folders.length === 1) return detectInFolder(subfolder(folder, folders[0]), `${label}/${folders[0]}`);
  throw new InvalidModelError(`${label} holds no ${savedModelFile} and no other model`);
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

/** Protobuf has no magic number, but each of these messages starts with fields of its own. */
function protobufFormat(head: string): SourceFormat | undefined {
  const varint = "[\\x80-\\xff]{0,9}[\\0-\\x7f]";
  const starts = (pattern: string) => new RegExp(`^${pattern}`, "s").test(head);
  // An optional schema version, then a meta graph that opens with a nested message. ONNX has its producer's name there.
  if (starts(`(\\x08\\x01)?\\x12${varint}\\n${varint}[\\n\\x12"]`)) return "savedmodel";
  // The IR version, then any other field of a ModelProto.
  if (starts(`\\x08[\\x01-\\x7f][\\x12\\x1a"(2:Br]`)) return "onnx";
  // A node: its name, then its op.
  if (starts(`\\n${varint}\\n${varint}[ -~]+\\x12[\\x01-\\x7f][A-Z_]`)) return "graphdef";
  // The meta info: an optional version, then the op list or a tag.
  if (starts(`\\n${varint}(\\n${varint}[ -~]+)?(\\x12${varint}\\n|["*][\\x01-\\x1f]\\w)`)) return "checkpoint";
  return undefined;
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
