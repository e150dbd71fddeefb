import { InvalidModelError } from "../graph/errors.js";
import type { Folder } from "./format.js";

/** A path from a model as plain segments joined by `/`. Refuses one that is absolute or climbs out of its folder. */
export function normalizePath(path: string): string {
  const segments: string[] = [];
  if (/^([/\\]|[a-z]:[/\\])|\0/i.test(path)) throw leavesFolder(path);
  for (const segment of path.split(/[/\\]/)) {
    if (segment === "..") {
      if (segments.pop() === undefined) throw leavesFolder(path);
    } else if (segment !== "" && segment !== ".") segments.push(segment);
  }
  return segments.join("/");
}

export function leavesFolder(path: string): InvalidModelError {
  return new InvalidModelError(`The model names the file "${path}", which lies outside the model's folder`);
}

export class MissingFileError extends InvalidModelError {
  constructor(
    /** From the model's folder. */
    readonly path: string,
    message: string,
  ) {
    super(message);
  }
}

export function missingFile(path: string): InvalidModelError {
  return new MissingFileError(path, `The model needs the file "${path}", which is missing from its folder`);
}

/** Checks a range that a model asks for against the file's size, before anything is allocated for it. */
export function checkRange(path: string, size: number, offset: number, length: number): void {
  if (!Number.isSafeInteger(offset) || !Number.isSafeInteger(length) || offset < 0 || offset + length > size) {
    throw new InvalidModelError(`"${path}" is cut off: it has ${size} bytes, and the model needs ${offset + length}`);
  }
  if (length < 0) throw new InvalidModelError(`"${path}" is cut off: it has ${size} bytes, fewer than ${offset}`);
}

/** A folder of files that are held in memory, by path. */
export function memoryFolder(entries: Iterable<readonly [string, Uint8Array]>): Folder {
  const files = new Map<string, Uint8Array>();
  const children = new Map<string, Set<string>>();
  for (const [path, bytes] of entries) {
    const segments = normalizePath(path).split("/");
    files.set(segments.join("/"), bytes);
    let parent = "";
    for (const segment of segments) {
      children.set(parent, (children.get(parent) ?? new Set<string>()).add(segment));
      parent = parent ? `${parent}/${segment}` : segment;
    }
  }
  const contents = (path: string) => {
    const bytes = files.get(normalizePath(path));
    if (!bytes) throw missingFile(path);
    return bytes;
  };
  return {
    has: (path) => files.has(normalizePath(path)) || children.has(normalizePath(path)),
    list: (path = "") => [...(children.get(normalizePath(path)) ?? [])].sort(),
    size: (path) => contents(path).length,
    read(path, offset = 0, length = contents(path).length - offset) {
      const bytes = contents(path);
      checkRange(path, bytes.length, offset, length);
      return new Uint8Array(bytes.buffer, bytes.byteOffset + offset, length);
    },
  };
}

/** The folder, which tells of each file before it is measured or read. */
export function watched(folder: Folder, onUse: (path: string) => void): Folder {
  return {
    has: (path) => folder.has(path),
    list: (path) => folder.list(path),
    size(path) {
      onUse(normalizePath(path));
      return folder.size(path);
    },
    read(path, offset, length) {
      onUse(normalizePath(path));
      return folder.read(path, offset, length);
    },
  };
}
