/** The library, on models in memory. It imports nothing from Node. */
import type { InterpreterOption } from "./engines/shipped.js";
import { type ConvertOptions, type ConvertResult, convertBytes } from "./tasks/convert-bytes.js";
import type { Inputs } from "./tasks/data/inputs.js";
import type { Inspection, InspectOptions } from "./tasks/inspect.js";
import { type ModelBytes, openBytes } from "./tasks/open-bytes.js";
import type { RunResult } from "./tasks/run.js";
import type { TaskOptions } from "./tasks/task.js";
import type { CheckOptions, MadeWith, Verification } from "./tasks/verify.js";

export * from "./tasks/public.js";
export type { ConvertOptions, ConvertResult, ModelBytes };
export interface RunOptions extends TaskOptions, InterpreterOption {}
export interface VerifyOptions extends TaskOptions, CheckOptions, MadeWith, InterpreterOption {}

/** Converts a model, to the same bytes as the command gives. */
export async function convert(model: ModelBytes, options: ConvertOptions): Promise<ConvertResult> {
  return convertBytes(await openBytes(model, options), options);
}

/** Compares two models' answers. A mismatch is a result with `ok: false`. Options for reading apply to `source`. */
export async function verify(
  source: ModelBytes,
  converted: ModelBytes,
  options: VerifyOptions = {},
): Promise<Verification> {
  const { verifyModels } = await import("./tasks/verify.js");
  return verifyModels(
    await openBytes(source, options),
    await openBytes(converted, {}),
    await engines(options),
    options,
  );
}

/** Describes a model, and tries every target on it. */
export async function inspect(model: ModelBytes, options: InspectOptions = {}): Promise<Inspection> {
  const { inspectModel } = await import("./tasks/inspect.js");
  return inspectModel(await openBytes(model, options), options);
}

/** Runs a model once. */
export async function run(model: ModelBytes, inputs: Inputs, options: RunOptions = {}): Promise<RunResult> {
  const { runModel } = await import("./tasks/run.js");
  const { tensors: _, ...result } = await runModel(
    await openBytes(model, options),
    inputs,
    await engines(options),
    options,
  );
  return result;
}

async function engines(options: InterpreterOption) {
  const { shippedEngines } = await import("./engines/shipped.js");
  return shippedEngines(options);
}
