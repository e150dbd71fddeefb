import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { FolderLayout, Format } from "../formats/descriptor.js";
import type { FileContents } from "../formats/format.js";
import { OutputError, UsageError } from "../graph/errors.js";
import { isWithin } from "./disk-folder.js";
import { isStaging, Staging, sweep } from "./staging.js";
import { systemReason } from "./system-error.js";

const bufferSize = 2 ** 20;
const largestCall = 2 ** 26;

export interface Destination {
  /** As the user gave it. */
  readonly label: string;
  /** With links followed. */
  readonly path: string;
  /** Set where the output is a folder. */
  readonly layout?: FolderLayout;
}

/** The paths of the files of the model in `folder`. A link counts as a file, so that nothing is written through it. */
function partsIn(folder: string, { mainFile, parts }: FolderLayout): string[] {
  const paths = readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? readdirSync(join(folder, entry.name)).map((name) => `${entry.name}/${name}`) : entry.name,
  );
  return paths.filter((path) => path === mainFile || parts.test(path));
}

/** Checks, before any work is done, that writing to `output` would destroy nothing but an earlier output. */
export function destination(output: string, inputs: readonly string[], format?: Format): Destination {
  const layout = format?.folder;
  try {
    if (!existsSync(output)) return { label: output, path: resolve(output), layout };
    const path = realpathSync(output);
    const stats = statSync(path);
    if (!layout) {
      if (!stats.isFile()) throw new UsageError(`${output} exists and is not a regular file: choose another output`);
      spareInputs(output, [path], inputs);
      return { label: output, path };
    }
    if (!stats.isDirectory()) throw new UsageError(`${output} exists and is not a folder: choose another output`);
    const entries = readdirSync(path).filter((name) => !isStaging(name));
    if (entries.length > 0 && !entries.includes(layout.mainFile)) {
      throw new UsageError(
        `${output} is a folder that is not a ${format.label}, and stays as it is: choose another output`,
      );
    }
    const replaced = partsIn(path, layout).map((name) => join(path, name));
    spareInputs(output, replaced, inputs);
    return { label: output, path, layout };
  } catch (error) {
    throw cannotWrite(output, error);
  }
}

/**
 * Writes `files` into a hidden folder at the destination, then renames them into place. Until those renames nothing
 * that was there is touched, and they are undone if one fails. Returns each file's path and size.
 */
export async function writeOutput(
  { label, path, layout }: Destination,
  files: readonly FileContents[],
  inputs: readonly string[],
  signal?: AbortSignal,
): Promise<{ path: string; bytes: number }[]> {
  const parent = dirname(path);
  const name = basename(path);
  const intoFolder = layout !== undefined && existsSync(path);
  // The first file names the others, and goes last. A new folder goes whole.
  const fresh = layout && !intoFolder ? [name] : files.map((file) => file.path).reverse();
  let staging: Staging | undefined;
  try {
    const old = intoFolder
      ? partsIn(path, layout).map((part) => `${name}/${part}`)
      : fresh.filter((entry) => existsSync(join(parent, entry)));
    const replaced = old.map((entry) => join(parent, entry));
    spareInputs(label, replaced, inputs);
    const folder = replaced.find((entry) => !layout && statSync(entry).isDirectory());
    if (folder) throw new UsageError(`${label} needs the name ${folder}, which is a folder: choose another output`);
    for (const file of files) spareOthersFile(label, join(parent, file.path), file);

    mkdirSync(parent, { recursive: true });
    const home = intoFolder ? path : parent;
    sweep(home);
    staging = new Staging(home, parent);
    const written = [];
    for (const file of files) {
      const bytes = await writeFile(staging.placeFor(file.path), file.chunks, signal);
      written.push({ path: join(parent, file.path), bytes });
    }
    signal?.throwIfAborted();
    staging.moveIntoPlace(old, fresh);
    return written;
  } catch (error) {
    throw cannotWrite(label, error);
  } finally {
    staging?.remove();
  }
}

export async function writeOneFile(output: string, bytes: Uint8Array, inputs: readonly string[]): Promise<void> {
  const place = destination(output, inputs);
  await writeOutput(place, [{ path: basename(place.path), chunks: [bytes] }], inputs);
}

function cannotWrite(output: string, error: unknown): OutputError {
  return new OutputError(`Cannot write ${output}: ${systemReason(error)}`);
}

function spareInputs(output: string, replaced: readonly string[], inputs: readonly string[]): void {
  for (const real of replaced.filter(existsSync).map((path) => realpathSync(path))) {
    const input = inputs.find((file) => isWithin(file, real));
    if (input) throw new UsageError(`Writing ${output} would overwrite the input ${input}: choose another output`);
  }
}

function spareOthersFile(output: string, path: string, { mayReplace }: FileContents): void {
  if (!mayReplace || !existsSync(path) || mayReplace(readFileSync(path))) return;
  throw new UsageError(
    `Writing ${output} would overwrite ${path}, which is not an earlier output: choose another name`,
  );
}

async function writeFile(path: string, chunks: Iterable<Uint8Array>, signal?: AbortSignal): Promise<number> {
  mkdirSync(dirname(path), { recursive: true });
  const file = await open(path, "wx");
  try {
    let size = 0;
    for (const piece of evenPieces(chunks)) {
      signal?.throwIfAborted();
      await file.writeFile(piece);
      size += piece.length;
    }
    return size;
  } finally {
    await file.close();
  }
}

/** Gathers small chunks and splits large ones, so that system calls are few and an abort is seen soon. */
function* evenPieces(chunks: Iterable<Uint8Array>): Generator<Uint8Array> {
  const buffer = new Uint8Array(bufferSize);
  let filled = 0;
  for (const chunk of chunks) {
    if (filled + chunk.length > bufferSize) {
      yield buffer.subarray(0, filled);
      filled = 0;
    }
    if (chunk.length > bufferSize) {
      for (let at = 0; at < chunk.length; at += largestCall) yield chunk.subarray(at, at + largestCall);
    } else {
      buffer.set(chunk, filled);
      filled += chunk.length;
    }
  }
  yield buffer.subarray(0, filled);
}
