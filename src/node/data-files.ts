import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { UsageError } from "../graph/errors.js";
import type { DataFile, Inputs } from "../tasks/data/inputs.js";
import { systemReason } from "./system-error.js";

/** Values by input name, or paths of .npz, .npy and JSON files, each alone or as `NAME=PATH`. */
export type Data = Inputs | string | readonly string[];

export interface DataOptions {
  /** Inputs to use in place of made-up ones. */
  data?: Data;
}

export function readData(data: Data): Inputs | DataFile[] {
  if (typeof data === "string") return [readDataFile(data)];
  return isList(data) ? data.map(readDataFile) : data;
}

const isList = (data: Data): data is readonly string[] => Array.isArray(data);

function readDataFile(argument: string): DataFile {
  const at = existsSync(argument) ? -1 : argument.indexOf("=");
  const label = argument.slice(at + 1);
  return { label, bytes: readUserFile(label), input: at < 0 ? undefined : argument.slice(0, at) };
}

export function readUserFile(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UsageError(`Cannot read ${path}: ${systemReason(error)}`);
  }
}

/** The real paths of the files that `readData` read. */
export function dataPaths(data: Inputs | DataFile[] | undefined): string[] {
  return Array.isArray(data)
    ? data.filter(({ label }) => statSync(label).isFile()).map(({ label }) => realpathSync(label))
    : [];
}
