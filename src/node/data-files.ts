import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../graph/errors.js";
import type { DataFile, Inputs } from "../tasks/data/inputs.js";
import type { CalibrationData } from "../tasks/quantize/options.js";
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

/** As `Data`, where the first axis counts the samples; or a folder, or a list, that holds one sample after another. */
export type SampleSet = Data | readonly Inputs[];

const inOrder = (a: string, b: string) => a.localeCompare(b, "en", { numeric: true });

export function readSampleSet(data: SampleSet): CalibrationData {
  const given: readonly (string | Inputs)[] = [data].flat();
  const paths = given.filter((item) => typeof item === "string");
  if (paths.length === 0) return data as Inputs | readonly Inputs[];
  const folder = paths.find((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
  if (folder === undefined) return readData(paths);
  if (paths.length > 1) throw new UsageError(`--calibrate takes the folder ${folder} alone`);
  const names = readdirSync(folder).filter((name) => /^[^.].*\.(npz|npy|json)$/i.test(name));
  if (names.length === 0) throw new UsageError(`--calibrate: ${folder} holds no .npz, .npy or .json file`);
  return names.sort(inOrder).map((name) => [readDataFile(join(folder, name))]);
}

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
