import { basename, resolve } from "node:path";
import { UsageError } from "../graph/errors.js";
import { chooseTarget } from "../tasks/choose-target.js";
import { type Adaptations, type ConversionOptions, convertModel, gather, type Summary } from "../tasks/convert.js";
import { beginStep } from "../tasks/task.js";
import { type DataOptions, readData, readSampleSet, type SampleSet } from "./data-files.js";
import type { EngineOptions } from "./engines.js";
import { openModel } from "./open-model.js";
import { destination, writeOutput } from "./write-output.js";

export interface ConvertOptions extends Omit<ConversionOptions, "data" | "calibrate">, DataOptions, EngineOptions {
  /** Inputs as the model gets them in use, for `quantize`. */
  calibrate?: SampleSet;
  /** The file or folder to write. Without `to`, its name gives the target. */
  output: string;
}

export interface ConvertResult extends Summary {
  output: string;
  /** Every file that was written, with the main one first. */
  files: { path: string; bytes: number }[];
}

export interface FileAdaptations extends Adaptations {
  dataFolder?: string;
  /** Converts, and writes nothing. */
  dryRun?: boolean;
}

export async function convertFile(
  path: string,
  options: ConvertOptions,
  { dataFolder, dryRun, ...adaptations }: FileAdaptations = {},
): Promise<ConvertResult> {
  const { output, verify } = options;
  if (!output) throw new UsageError("The output's path is missing");
  if (options.python && !verify) throw new UsageError("--python needs --verify");
  const data = options.data ? readData(options.data) : undefined;
  const calibrate = options.calibrate === undefined ? undefined : readSampleSet(options.calibrate);
  const settings = { ...options, data, calibrate };
  const to = chooseTarget(settings, /[/\\]$/.test(output) ? "" : basename(resolve(output)));
  const source = await openModel(path, options, dataFolder);
  const place = dryRun ? undefined : destination(output, source.inputs(), to);
  const name = basename(place?.path ?? output);

  const conversion = await convertModel(source.file, to, name, settings, adaptations);
  if (!place) {
    const bytes = [...gather(conversion.files).values()].reduce((sum, file) => sum + file.length, 0);
    return { ...conversion.summarize(bytes), output: "", files: [] };
  }
  const verified = verify ? await conversion.verify((await import("./engines.js")).engines(options)) : undefined;
  const { files } = verified ?? conversion;
  options.onPhase?.("write");
  beginStep(options, "Writing");
  const written = await writeOutput(place, files, source.inputs(), options.signal);
  const bytes = written.reduce((sum, file) => sum + file.bytes, 0);
  return { ...conversion.summarize(bytes, verified?.verification), output, files: written };
}
