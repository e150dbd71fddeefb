/** What readers and writers share to carry a model's metadata from one format to another. */
import { InvalidModelError } from "../graph/errors.js";
import type { Annotation } from "../graph/graph.js";
import type { Folder } from "./format.js";
import { textIn } from "./text.js";

/** A larger file is data, and would swell the model that it is put into. */
const LARGEST_FILE = 2 ** 24;
/** A link may make folders endless. */
const DEEPEST = 3;

export const textAnnotation = (name: string, text: string): Annotation => ({
  name,
  kind: "text",
  bytes: new TextEncoder().encode(text),
});

export const opaqueAnnotation = (name: string): Annotation => ({ name, kind: "opaque", bytes: new Uint8Array() });

/** The content of a text, or of a file of text. */
export function annotatedText({ kind, bytes }: Annotation): string | undefined {
  return kind === "text" || (kind === "file" && !bytes.includes(0)) ? textIn(bytes) : undefined;
}

export const isText = (annotation: Annotation): boolean => annotatedText(annotation) !== undefined;

/** What `read` gives, or only the name where that is damaged. The model converts without it. */
export function unlessDamaged(name: string, read: () => Annotation[]): Annotation[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof InvalidModelError) return [opaqueAnnotation(name)];
    throw error;
  }
}

/** The files under `root`, named by their paths from there. */
export function fileAnnotations(folder: Folder, root: string, wanted = (_name: string) => true): Annotation[] {
  const under = (name: string, depth: number): Annotation[] =>
    unlessDamaged(name || root, () => {
      const path = root ? `${root}/${name}` : name;
      const entries = depth < DEEPEST ? folder.list(path).filter((entry) => !/^\.|^__MACOSX$/.test(entry)) : [];
      if (entries.length > 0 || depth === 0) {
        return entries.flatMap((entry) => under(name ? `${name}/${entry}` : entry, depth + 1));
      }
      if (!wanted(name)) return [];
      return [
        folder.size(path) > LARGEST_FILE ? opaqueAnnotation(name) : { name, kind: "file", bytes: folder.read(path) },
      ];
    });
  return under("", 0);
}
