import type { Engine } from "../engines/engine.js";
import { INTERPRETER } from "../engines/interpreter.js";
import type { WriteOptions } from "../formats/format.js";
import type { ModelFile } from "../formats/model-file.js";
import { EvaluationError } from "../graph/errors.js";
import type { Difference } from "./compare.js";
import { bindInputs, type DataFile, type Inputs } from "./data/inputs.js";
import { VerificationError } from "./errors.js";
import { type FirstDifference, firstDifference } from "./first-difference.js";
import { openOutput } from "./open-bytes.js";
import { commonScales, describeSizes, Sampler, type Scale } from "./samples/sampler.js";
import { openSession } from "./sessions.js";
import { beginStep, type TaskOptions } from "./task.js";
import { defaultTolerance } from "./tolerance.js";
import { Trial } from "./trial.js";

export interface CheckOptions {
  /** Inputs to use in place of made-up ones. */
  data?: Inputs | readonly DataFile[];
  seed?: number;
  /** The error allowed, relative to an output's largest value. The default depends on the models' precision. */
  tolerance?: number;
}

export interface Verification {
  ok: boolean;
  engines: { source: string; converted: string };
  tolerance: number;
  /** The samples that were tried. `skipped` holds the source's reason for rejecting one. */
  cases: { sizes: string; skipped?: string }[];
  /** Each output's worst result over all calls. */
  outputs: (Difference & { name: string })[];
  /** What is wrong apart from the outputs' values. */
  problems: string[];
  firstDifference?: FirstDifference;
  notes: string[];
}

const scales: readonly Scale[] = [
  { batch: 1, other: 1 },
  { batch: 2, other: 3 },
  { batch: 3, other: 7 },
  { batch: 2, other: 32 },
  { batch: 24, other: 12 },
];

/** Multiplications to spend on samples beyond the first two: a few seconds of each kind of engine. */
const budgets = { interpreter: 1e9, runtime: 2e10 };
/** Further samples go through the remaining ids and keys: at most this many, each with about this many elements. */
const extraSamples = { count: 200, elements: 256 };

/** Verifies the files of a conversion before they are written, and throws unless they pass. */
export async function verifyConversion(
  source: ModelFile,
  files: ReadonlyMap<string, Uint8Array>,
  name: string,
  engines: readonly Engine[],
  options: TaskOptions & CheckOptions & WriteOptions,
): Promise<Verification> {
  const converted = await openOutput(files, name);
  const verification = await verifyModels(source, converted, engines, options);
  if (!verification.ok) throw new VerificationError(verification);
  return verification;
}

export async function verifyModels(
  sourceFile: ModelFile,
  convertedFile: ModelFile,
  engines: readonly Engine[],
  options: TaskOptions & CheckOptions & Pick<WriteOptions, "weights">,
): Promise<Verification> {
  beginStep(options, "Loading the models to verify");
  const [model, partner] = [await sourceFile.model(), await convertedFile.modelIfSupported()];
  const given = options.data && (await bindInputs(model, options.data));
  const tolerance = options.tolerance ?? defaultTolerance([model, ...(partner ? [partner] : [])], options.weights);
  const notes: string[] = [];
  const opened = await Promise.allSettled([
    openSession(sourceFile, engines, "source", notes),
    openSession(convertedFile, engines, "converted", notes),
  ]);
  try {
    const [source, converted] = opened.map((result, side) => {
      if (result.status === "fulfilled") return result.value;
      const { label } = [sourceFile, convertedFile][side];
      throw result.reason instanceof EvaluationError
        ? new EvaluationError(`${label} does not load: ${result.reason.message}`)
        : result.reason;
    });
    const interpreted = source.engine === INTERPRETER || converted.engine === INTERPRETER;
    const trial = new Trial(model, source, converted, tolerance, options);
    if (given) await trial.attempt({ sizes: describeSizes(model, given), feed: given });
    else
      await attemptSamples(
        trial,
        new Sampler(model, partner, options.seed),
        interpreted ? budgets.interpreter : budgets.runtime,
      );
    await trial.repeat();

    const { cases, problems, failedFeed } = trial.finish();
    const outputs = [...trial.worst].map(([name, difference]) => ({ name, ...difference }));
    const first = failedFeed && partner && firstDifference(model, partner, failedFeed, tolerance);
    if (trial.random.length > 0)
      notes.push(`Only the types of these random outputs were compared: ${trial.random.join(", ")}.`);
    if (interpreted) {
      notes.push(
        "The built-in interpreter is the weaker check, as it shares its readers with the converter. Pass --python to use the real runtimes.",
      );
    }
    return {
      ok: problems.length === 0 && outputs.every(({ problem }) => !problem),
      engines: { source: source.engine, converted: converted.engine },
      ...{ tolerance, cases, outputs, problems },
      ...(first && { firstDifference: first }),
      notes: [...new Set(notes)],
    };
  } finally {
    await Promise.all(opened.map((result) => result.status === "fulfilled" && result.value.close()));
  }
}

async function attemptSamples(trial: Trial, sampler: Sampler, budget: number): Promise<void> {
  const accepted: Scale[] = [];
  let spent = 0;
  const attempt = async (scale: Scale) => {
    for (const variant of sampler.variants(scale)) {
      const work = sampler.work(variant);
      if (accepted.length >= 2 && spent + work > budget) return false;
      if (!(await trial.attempt(sampler.sample(variant)))) continue;
      accepted.push(variant);
      spent += work;
      return true;
    }
    return false;
  };
  for (const scale of scales) await attempt(scale);
  for (const scale of commonScales)
    if (accepted.length < 2 && (await attempt(scale))) await attempt({ ...scale, batch: 2 });

  const [largest] = accepted.toSorted((a, b) => sampler.elements(b) - sampler.elements(a));
  if (!largest) return;
  // A model of many small features spends its time on nodes, not on elements, so few large batches are cheaper.
  const growth = largest.batch > 1 ? Math.ceil(extraSamples.elements / sampler.elements(largest)) : 1;
  const extra = { ...largest, batch: largest.batch * growth };
  const count = Math.min(extraSamples.count, budget / sampler.work(extra));
  sampler.startSweep();
  for (let i = 1; i <= count && !sampler.covered && !trial.failed; i++) await trial.attempt(sampler.sample(extra));
}
