// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns match binary files
/** What people pass by mistake. Each text follows "FILE is", and gives the way to a model that can be read. */
import { InvalidModelError } from "../graph/errors.js";
import type { Folder } from "./format.js";

const FROM_TORCH = "export it to ONNX first, with torch.onnx.export";
const FROM_ORIGIN = "convert the model that it was made from";

/** By a file's first bytes, read as Latin-1. */
const FILES: readonly (readonly [RegExp, string])[] = [
  [/^\s*<\?xml[^>]*>\s*<net\s/, `an OpenVINO model: ${FROM_ORIGIN}`],
  [/^\s*<(!doctype|html|\?xml)/i, "a web page, not a model: download the raw file"],
  [/^\x1f\x8b/, "a gzip archive: unpack it first"],
  [/^.{257}ustar/s, "a tar archive: unpack it first"],
  [/^\x80[\x02-\x05]/, `a Python pickle, as PyTorch saves: ${FROM_TORCH}`],
  [/^.{4}ET\d\d/s, `an ExecuTorch program: take the PyTorch model that it was made from, and ${FROM_TORCH}`],
  [/^GGUF/, "a GGUF file, which holds weights but no graph"],
  [/^.{4}\0{4}\{"/s, "a safetensors file, which holds weights but no graph"],
  [/^\x93NUMPY/, "a NumPy array, not a model"],
  [/^.{4}ORTM/s, "an ONNX Runtime .ort file: pass the .onnx file that it was made from"],
  [/^\s*(node|saved_model_schema_version|meta_info_def|ir_version)\s*[{:]/, "a text protobuf: save it in binary form"],
  [/^\s*\{.*"(modelTopology|weightsManifest)"/s, `a TensorFlow.js model: ${FROM_ORIGIN}`],
  [/^\s*\{\s*"/, "a JSON file, not a model"],
];

/** By the files in a folder or an archive. The first that fits counts, and an exported program may hold a pickle too. */
const FOLDERS: readonly (readonly [files: readonly string[], string])[] = [
  [
    ["archive_format", "serialized_exported_program.json"],
    'a PyTorch .pt2 program: export it to ONNX first, with torch.onnx.export(torch.export.load(PATH), f="model.onnx")',
  ],
  [["data.pkl"], `a PyTorch file: ${FROM_TORCH}`],
  [
    ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"],
    `a folder of weights, with no graph: load the model in PyTorch, and ${FROM_TORCH}`,
  ],
  [["group1-shard1of1.bin", "model.json"], `a TensorFlow.js model: ${FROM_ORIGIN}`],
  [["Data/com.apple.CoreML"], `a Core ML package: ${FROM_ORIGIN}`],
];

export const fileLookalike = (head: string): string | undefined => FILES.find(([pattern]) => pattern.test(head))?.[1];

/** PyTorch's archives hold one folder, which holds the rest. */
export function folderLookalike(folder: Folder, entries: readonly string[]): string | undefined {
  const places = ["", ...entries.map((name) => `${name}/`)];
  return FOLDERS.find(([files]) => places.some((place) => files.some((file) => folder.has(place + file))))?.[1];
}

const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\//;
/** By the specification of Git LFS. */
const LONGEST_POINTER = 1024;

/** A clone without Git LFS has a short text in place of each large file. As a vocabulary, it would even be read. */
export function refusePointer(folder: Folder, file: string, label = `"${file}"`): void {
  if (folder.size(file) > LONGEST_POINTER || !LFS_POINTER.test(new TextDecoder().decode(folder.read(file)))) return;
  throw new InvalidModelError(`${label} is a Git LFS pointer, not the file itself: fetch that with \`git lfs pull\``);
}
