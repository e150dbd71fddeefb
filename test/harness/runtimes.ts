/** Holds models against the real runtimes. */
import { join } from "node:path";
import { expect } from "vitest";
import { FILE_NAMES, scratch, type TargetName } from "./files.js";
import { python } from "./python.js";
import { expectOutputs, type Feed } from "./tensors.js";

export interface Run {
  /** Names in the file's order, which for a SavedModel is the sorted one. */
  inputs: string[];
  outputs: string[];
  /** How often each of the format's ops occurs. */
  ops: Record<string, number>;
  /** The outputs for each feed. */
  results: Feed[];
}

/**
 * Runs each feed in the runtime that suits the file's name, and again, to see that no call depends on an earlier one.
 * An ONNX file also has to pass the full checker, unless it is a `source`. A `runner` names another Python function.
 */
export async function runFile(
  path: string,
  feeds: readonly Feed[],
  { source = false, runner = "runtimes.run" } = {},
): Promise<Run> {
  const run = await python(runner, path, feeds, !source);
  if (!source) expectOutputs(run.again, run.results, "second call,", 1e-6);
  return run;
}

export interface Comparison {
  /** The source's own answers. Without them, it is run in its runtime. */
  expected?: readonly Feed[];
  /** For `convert`. */
  options?: object;
  tolerance?: number;
}

/** Converts a model file with the library, and expects the result to give the source's answers. */
export async function expectSameAnswers(
  source: string,
  to: TargetName,
  feeds: readonly Feed[],
  comparison: Comparison = {},
) {
  const { convert } = await import("../../src/index.js");
  const expected = comparison.expected ?? (await runFile(source, feeds, { source: true })).results;
  const path = join(scratch(), FILE_NAMES[to]);
  const summary = await convert(source, { to, output: path, ...comparison.options });
  const run = await runFile(path, feeds);
  expect(feeds.length).toBeGreaterThan(0);
  expect(Object.fromEntries(summary.operators.map(({ name, count }) => [name, count]))).toEqual(run.ops);
  expectOutputs(run.results, expected, to, comparison.tolerance);
  return { ...run, path, summary };
}
