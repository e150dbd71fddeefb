// From the files that the user gave to a model that can be read.
import { MissingFileError } from "../../src/formats/folder.js";
import { ModelFile } from "../../src/formats/model-file.js";
import { UsageError } from "../../src/graph/errors.js";
import { openBytes } from "../../src/tasks/open-bytes.js";
import type { Files } from "../files.js";
import type { Options } from "../options.js";

export type Choice = Pick<Options, "signature" | "tag">;

/** The browser reads a file only as it was when it was chosen. */
export function bytesOf(blob: Blob, name: string): Promise<ArrayBuffer> {
  return blob.arrayBuffer().catch((error) => {
    if (!(error instanceof DOMException)) throw error;
    throw new UsageError(`${name} has changed on disk since it was chosen, or cannot be read. Choose it again`);
  });
}

export async function load(files: Files): Promise<Map<string, ArrayBuffer>> {
  return new Map(
    await Promise.all(Array.from(files, async ([path, blob]) => [path, await bytesOf(blob, path)] as const)),
  );
}

/** What the command would be given: the folder, or the model's main file. */
function nameOf(files: Files, { source }: ModelFile): string {
  const tops = new Set(Array.from(files.keys(), (path) => path.split("/")[0]));
  if (tops.size === 1) return [...tops][0];
  return [...files.keys()].find((path) => path === source.file) ?? ".";
}

/** A model with several signatures opens at the usual one, or else at its first, so that there is something to choose in. */
async function firstChoice(file: ModelFile): Promise<Choice> {
  const graphs = (await file.descriptor.signatures?.(file.source)) ?? [];
  const graph = graphs.find(({ tags }) => `${tags}` === "serve") ?? graphs.at(0);
  if (!graph) return {};
  const isPlain = graph.signatures.length <= 1 || graph.signatures.includes("serving_default");
  return { tag: graphs.length > 1 ? `${graph.tags}` : undefined, signature: isPlain ? undefined : graph.signatures[0] };
}

export async function openFiles(files: Files, given: Choice | undefined) {
  const bytes = await load(files);
  const found = await openBytes(bytes, {});
  const choice = given ?? (await firstChoice(found));
  const source = new ModelFile({ format: found.format, ...found.source }, found.label, choice);
  return { source, choice, name: nameOf(files, found) };
}

/** The path of the file for whose lack `error` was thrown. */
export function missingPath(error: unknown): string | undefined {
  if (error instanceof MissingFileError) return error.path;
  return error instanceof Error ? missingPath(error.cause) : undefined;
}
