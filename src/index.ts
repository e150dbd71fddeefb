/** The library, on files. `tensorferry/bytes` has the same tasks on models in memory. */
import type { ConvertOptions, ConvertResult } from "./node/convert-file.js";
import type { Data, DataOptions } from "./node/data-files.js";
import type { EngineOptions } from "./node/engines.js";
import { openModel } from "./node/open-model.js";
import type { Inspection, InspectOptions } from "./tasks/inspect.js";
import type { Profile, TimingOptions } from "./tasks/profile.js";
import type { RunResult } from "./tasks/run.js";
import type { TaskOptions } from "./tasks/task.js";
import type { CheckOptions, MadeWith, Verification } from "./tasks/verify.js";

export type { ModelProfile, Profile, TimeShare } from "./tasks/profile.js";
export * from "./tasks/public.js";
export type { ConvertOptions, ConvertResult, Data };

export interface VerifyOptions extends TaskOptions, Omit<CheckOptions, "data">, MadeWith, DataOptions, EngineOptions {}

export interface RunOptions extends TaskOptions, EngineOptions {
  /** A .npz file to save the outputs in. */
  output?: string;
}

export interface ProfileOptions extends Omit<TimingOptions, "data">, DataOptions, EngineOptions {
  /** A file to save a Chrome trace in. */
  trace?: string;
}

/** Converts the model at `path`. If it fails or is aborted, whatever was at `options.output` stays as it was. */
export async function convert(path: string, options: ConvertOptions): Promise<ConvertResult> {
  const { convertFile } = await import("./node/convert-file.js");
  return convertFile(path, options);
}

/** Compares two models' answers. A mismatch is a result with `ok: false`. Options for reading apply to `source`. */
export async function verify(source: string, converted: string, options: VerifyOptions = {}): Promise<Verification> {
  const { verifyModels } = await import("./tasks/verify.js");
  const { engines, data } = await runtimeSettings(options);
  const original = await openModel(source, options);
  const result = await openModel(converted, {});
  return verifyModels(original.file, result.file, engines, { ...options, data });
}

/** Describes a model, and tries every target on it. */
export async function inspect(path: string, options: InspectOptions = {}): Promise<Inspection> {
  const { inspectModel } = await import("./tasks/inspect.js");
  const model = await openModel(path, options);
  return inspectModel(model.file, options);
}

/** Runs a model once. */
export async function run(path: string, inputs: Data, options: RunOptions = {}): Promise<RunResult> {
  const [{ runModel }, { writeNpz }] = await Promise.all([import("./tasks/run.js"), import("./tasks/data/npy.js")]);
  const { engines, data = {}, save } = await runtimeSettings({ ...options, data: inputs });
  const model = await openModel(path, options);
  const { tensors, ...result } = await runModel(model.file, data, engines, options);
  if (options.output) await save(options.output, writeNpz(tensors), model.inputs());
  return result;
}

/** Times a model, or several on the same inputs. Options for reading apply to the first. */
export async function profile(paths: string | readonly string[], options: ProfileOptions = {}): Promise<Profile> {
  const { chromeTrace, profileModels } = await import("./tasks/profile.js");
  const { engines, data, save } = await runtimeSettings(options);
  const models = await Promise.all([paths].flat().map((path, index) => openModel(path, index === 0 ? options : {})));
  const { profile, spans } = await profileModels(
    models.map(({ file }) => file),
    engines,
    { ...options, data },
  );
  const used = models.flatMap((model) => model.inputs());
  if (options.trace) await save(options.trace, new TextEncoder().encode(chromeTrace(profile, spans)), used);
  return profile;
}

/** What the tasks that run models need from Node. */
async function runtimeSettings(options: DataOptions & EngineOptions) {
  const [{ engines }, { readData, dataPaths }, { writeOneFile }] = await Promise.all([
    import("./node/engines.js"),
    import("./node/data-files.js"),
    import("./node/write-output.js"),
  ]);
  const data = options.data ? readData(options.data) : undefined;
  const save = (path: string, bytes: Uint8Array, used: string[]) =>
    writeOneFile(path, bytes, [...used, ...dataPaths(data)]);
  return { engines: engines(options), data, save };
}
