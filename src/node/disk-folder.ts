import { closeSync, existsSync, openSync, readdirSync, readSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { checkRange, leavesFolder, missingFile, normalizePath } from "../formats/folder.js";
import type { Folder } from "../formats/format.js";
import { InvalidModelError } from "../graph/errors.js";
import { systemReason } from "./system-error.js";

/** The largest array that Node 20 can make, and the most that one system call reads. */
const largestRead = 2 ** 32;
const largestCall = 2 ** 30;

export function isWithin(path: string, folder: string): boolean {
  const steps = relative(folder, path);
  return steps.split(sep)[0] !== ".." && !isAbsolute(steps);
}

/** A folder on disk, read by ranges. */
export class DiskFolder implements Folder {
  private readonly files = new Map<string, { real: string; size: number }>();

  /** Links may lead only into `homes`: real paths of the folders that count as the model's own. */
  constructor(
    private readonly root: string,
    private readonly homes: readonly string[],
  ) {}

  /** The real paths of the files that were used so far. */
  get used(): string[] {
    return [...this.files.values()].map((file) => file.real);
  }

  has(path: string): boolean {
    return existsSync(join(this.root, normalizePath(path)));
  }

  list(path = ""): string[] {
    const isFolder = this.has(path) && statSync(join(this.root, normalizePath(path))).isDirectory();
    return isFolder ? reading(path || this.root, () => readdirSync(this.resolve(path)).sort()) : [];
  }

  size(path: string): number {
    return this.file(path).size;
  }

  read(path: string, offset = 0, length = this.size(path) - offset): Uint8Array {
    const { real, size } = this.file(path);
    checkRange(path, size, offset, length);
    if (length > largestRead) throw new InvalidModelError(`"${path}" holds a single piece of more than 4 GiB`);
    const bytes = new Uint8Array(length);
    reading(path, () => {
      const descriptor = openSync(real, "r");
      try {
        for (let done = 0; done < length; ) {
          const count = readSync(descriptor, bytes.subarray(done, done + largestCall), { position: offset + done });
          if (count === 0) throw new InvalidModelError(`"${path}" became shorter while it was being read`);
          done += count;
        }
      } finally {
        closeSync(descriptor);
      }
    });
    return bytes;
  }

  private resolve(path: string): string {
    if (!this.has(path)) throw missingFile(path);
    const real = realpathSync(join(this.root, normalizePath(path)));
    if (!this.homes.some((home) => isWithin(real, home))) throw leavesFolder(path);
    return real;
  }

  private file(path: string): { real: string; size: number } {
    const known = this.files.get(path);
    if (known) return known;
    const real = reading(path, () => this.resolve(path));
    const stats = reading(path, () => statSync(real));
    if (!stats.isFile()) throw new InvalidModelError(`"${path}" is not a regular file`);
    const file = { real, size: stats.size };
    this.files.set(path, file);
    return file;
  }
}

export function reading<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new InvalidModelError(`Cannot read ${path}: ${systemReason(error)}`);
  }
}
