/** A file's named buffers, and the zip archive behind it, in which TFLite's tools keep labels and vocabularies. */
import { InvalidModelError } from "../../../graph/errors.js";
import type { Annotation } from "../../../graph/graph.js";
import type { Source } from "../../format.js";
import { fileAnnotations, isText, opaqueAnnotation, unlessDamaged } from "../../metadata.js";
import type { ModelFile } from "../schema/decode.js";
import { ABOUT_THE_FILE } from "../schema/model.js";

/** MediaPipe's and the Task Library's. They name inputs and outputs by position, and no other tensor. */
const TABLES = /^(TFLITE|DETECTOR|SEGMENTER)_METADATA$/;

/** The last record of an archive that has no comment. */
const ARCHIVE_END = { signature: "PK\x05\x06", bytes: 22 };
const ARCHIVE = "(the archive behind the model)";

function namedBuffer(file: ModelFile, name: string, buffer: number): Annotation {
  const bytes = file.buffer(buffer);
  if (TABLES.test(name)) return { name, kind: "table", bytes };
  return isText({ name, kind: "file", bytes }) ? { name, kind: "text", bytes } : opaqueAnnotation(name);
}

async function appendedFiles({ folder, file }: Source): Promise<Annotation[]> {
  const end = folder.size(file) - ARCHIVE_END.bytes;
  if (end < 0 || String.fromCharCode(...folder.read(file, end, 4)) !== ARCHIVE_END.signature) return [];
  const { openZip } = await import("../../zip.js");
  try {
    return fileAnnotations(await openZip(folder.read(file), file), "");
  } catch (error) {
    if (error instanceof InvalidModelError) return [opaqueAnnotation(ARCHIVE)];
    throw error;
  }
}

export async function metadataOf(file: ModelFile, source: Source): Promise<Annotation[]> {
  const buffers = file.metadata
    .filter(({ name }) => !ABOUT_THE_FILE.test(name))
    .flatMap(({ name, buffer }) => unlessDamaged(name, () => [namedBuffer(file, name, buffer)]));
  return [...buffers, ...(await appendedFiles(source))];
}
