/** The hidden folder in which an output is written, and from which it is renamed into place. */
import { chmodSync, existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";

const PREFIX = ".tensorferry-";
/** The name tells the process and the machine, and ends in what `mkdtemp` adds. */
const NAME = /^\.tensorferry-(?:(?<pid>\d+)@(?<host>.*)-)?[A-Za-z0-9]{6}$/;
const DAY_MS = 24 * 60 * 60 * 1000;

const thisHost = () => encodeURIComponent(hostname());

export const isStaging = (name: string): boolean => NAME.test(name);

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

function isAbandoned(folder: string, name: string): boolean {
  const owner = NAME.exec(name)?.groups;
  const stats = owner && lstatSync(join(folder, name), { throwIfNoEntry: false });
  if (!owner || !stats?.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) return false;
  // A run that died between two renames has parts of the old output in there, which are the user's.
  if (existsSync(join(folder, name, "old"))) return false;
  if (owner.host === thisHost()) return !isRunning(Number(owner.pid));
  // Whether a process runs on another machine cannot be seen from here.
  return Date.now() - stats.mtimeMs > DAY_MS;
}

/** Removes what killed runs have left in a folder. */
export function sweep(folder: string): void {
  for (const name of readdirSync(folder)) {
    if (isAbandoned(folder, name)) rmSync(join(folder, name), { recursive: true, force: true });
  }
}

/** All paths are relative to `parent`, the folder that holds the output. */
export class Staging {
  private readonly root: string;

  /** `home` is on the output's file system. */
  constructor(
    home: string,
    private readonly parent: string,
  ) {
    this.root = mkdtempSync(join(home, `${PREFIX}${process.pid}@${thisHost()}-`));
  }

  /** Where to write the file that goes to `path`. */
  placeFor(path: string): string {
    return join(this.root, "new", path);
  }

  /**
   * Takes the `old` entries away and puts the `fresh` ones in, or else leaves all as it was. The last fresh one replaces
   * its predecessor in one rename. Synchronous, so that no signal handler runs between two renames.
   */
  moveIntoPlace(old: readonly string[], fresh: readonly string[]): void {
    const { root, parent } = this;
    for (const path of fresh) {
      const replaced = lstatSync(join(parent, path), { throwIfNoEntry: false });
      if (replaced?.isFile()) chmodSync(this.placeFor(path), replaced.mode);
    }
    const done: [from: string, to: string][] = [];
    const move = (from: string, to: string) => {
      mkdirSync(dirname(to), { recursive: true });
      renameSync(from, to);
      done.push([from, to]);
    };
    try {
      for (const path of old) if (path !== fresh.at(-1)) move(join(parent, path), join(root, "old", path));
      for (const path of fresh) move(this.placeFor(path), join(parent, path));
    } catch (error) {
      for (const [from, to] of done.reverse()) renameSync(to, from);
      throw error;
    }
    if (existsSync(join(root, "old"))) renameSync(join(root, "old"), join(root, "replaced"));
  }

  remove(): void {
    rmSync(this.root, { recursive: true, force: true });
  }
}
