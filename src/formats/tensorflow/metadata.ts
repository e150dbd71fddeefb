/** A SavedModel's place for metadata is the folder `assets.extra`, which TensorFlow leaves alone. */
import { InvalidModelError } from "../../graph/errors.js";
import type { Annotation } from "../../graph/graph.js";
import type { Folder, OutputFile } from "../format.js";
import { annotatedText, fileAnnotations, opaqueAnnotation, textAnnotation, unlessDamaged } from "../metadata.js";

const EXTRA = "assets.extra";
/** One JSON object with all the texts. */
const TEXTS = "tensorferry_metadata.json";
/** They name a signature and its inputs, and TensorFlow Serving loads no model on which one fails. */
const WARM_UP = "tf_serving_warmup_requests";

function parseTexts(file: Annotation): Annotation[] {
  try {
    return Object.entries(JSON.parse(annotatedText(file) ?? "")).map(([key, text]) =>
      textAnnotation(key, String(text)),
    );
  } catch {
    throw new InvalidModelError(`${TEXTS} is no JSON object`);
  }
}

/** `read` has the paths that the model has needed. The other assets, such as labels, were there for its users. */
export function readMetadata(folder: Folder, read: ReadonlySet<string>): Annotation[] {
  const extra = fileAnnotations(folder, EXTRA).flatMap((file) => {
    if (file.name === WARM_UP) return opaqueAnnotation(WARM_UP);
    return file.name === TEXTS ? unlessDamaged(TEXTS, () => parseTexts(file)) : file;
  });
  return [...extra, ...fileAnnotations(folder, "assets", (name) => !read.has(`assets/${name}`))];
}

export const holdsAnnotation = ({ kind, name }: Annotation): boolean =>
  kind === "text" || (kind === "file" && name !== TEXTS && name !== WARM_UP);

export function metadataFiles(folder: string, metadata: readonly Annotation[]): OutputFile[] {
  const texts = metadata.flatMap((entry) => (entry.kind === "text" ? [[entry.name, annotatedText(entry)]] : []));
  const json = new TextEncoder().encode(JSON.stringify(Object.fromEntries(texts), undefined, 2));
  const files = metadata
    .filter(({ kind }) => kind === "file")
    .map(({ name, bytes }) => ({
      path: `${folder}/${EXTRA}/${name}`,
      chunks: [bytes],
      mayReplace: (old: Uint8Array) => old.length === bytes.length && old.every((byte, i) => byte === bytes[i]),
    }));
  return texts.length > 0 ? [{ path: `${folder}/${EXTRA}/${TEXTS}`, chunks: [json] }, ...files] : files;
}
