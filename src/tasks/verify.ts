import type { Engine, Role, Session, Tensors } from "../engines/engine.js";
import { INTERPRETER } from "../engines/interpreter.js";
import type { WriteOptions } from "../formats/format.js";
import type { ModelFile } from "../formats/model-file.js";
import { EvaluationError, UsageError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import { deviceNamed } from "./choose-target.js";
import { bindInputs, type DataFile, type Inputs } from "./data/inputs.js";
import { VerificationError } from "./errors.js";
import { type FirstDifference, firstDifference } from "./first-difference.js";
import { refit } from "./interface/index.js";
import { checkInterfaceOptions, type InterfaceOptions } from "./interface/options.js";
import { behind, inDeclaredShapes, inFloats } from "./interface/sessions.js";
import type { Difference } from "./judging/compare.js";
import { Panel, type Request } from "./judging/panel.js";
import { narrowedWeights } from "./judging/stored-weights.js";
import { openOutput } from "./open-bytes.js";
import { checkErrorBound, DEFAULT_MIN_SNR, type QuantizeOptions } from "./quantize/options.js";
import { Sampler } from "./samples/sampler.js";
import { Schedule } from "./samples/schedule.js";
import { describeSizes, SizeChooser } from "./samples/sizes.js";
import { openSession } from "./sessions.js";
import { checkStreamOptions, type StreamOptions } from "./stream/options.js";
import { inWholeChunks, trySequences } from "./stream/schedule.js";
import { inChunks, lessPending } from "./stream/sessions.js";
import { beginStep, type TaskOptions } from "./task.js";
import { describeSample, Trial } from "./trial.js";

export interface CheckOptions {
  /** Inputs to use in place of made-up ones. */
  data?: Inputs | readonly DataFile[];
  seed?: number;
  /**
   * The error allowed: of each value, relative to its output's scale, or of a quantised output, as a share of its signal.
   * The default depends on the source's precision.
   */
  tolerance?: number;
}

/** For a converted model that was made with `weights`. */
export type WeightsOption = Pick<WriteOptions, "weights">;

/** The options that the converted model was made with, where they change its interface or its precision. */
export type MadeWith = WeightsOption &
  InterfaceOptions &
  StreamOptions &
  Pick<WriteOptions, "device" | "quantize"> &
  Pick<QuantizeOptions, "minSnr" | "integerIo">;

export interface Verification {
  ok: boolean;
  engines: { source: string; converted: string };
  /** The coarsest of the outputs' tolerances. */
  tolerance: number;
  /** The samples that were tried. `values` says what is unusual about one, and `skipped` why the source rejected it. */
  cases: { sizes: string; values?: string; skipped?: string }[];
  /** Each output's worst result over all calls. */
  outputs: (Difference & { name: string })[];
  /** What is wrong apart from the outputs' values. */
  problems: string[];
  /** The sample on which an output first differed, in words. */
  differsAt?: string;
  firstDifference?: FirstDifference;
  /** Among them, why a model did not run in its runtime. */
  notes: string[];
}

type Options = TaskOptions & CheckOptions & MadeWith;

/** Multiplications to spend on each kind of sample: a few seconds of each kind of engine. */
const BUDGETS = { interpreter: 1e9, runtime: 2e10 };
/** Narrow numbers overflow or saturate on louder samples, and a state that is out of reach would keep their errors. */
const GENTLE_AMPLITUDE = 10;

const WEAKER_CHECK =
  "The built-in interpreter is the weaker check, as it shares its readers with the converter. Pass --python to use the real runtimes.";

/**
 * Verifies the files of a conversion before they are written, and throws unless they pass. A model that was quantised holds its
 * error only on inputs like those that it has seen, so it gets the `heldOut` ones in place of made-up samples.
 */
export async function verifyConversion(
  source: ModelFile,
  files: ReadonlyMap<string, Uint8Array>,
  name: string,
  engines: readonly Engine[],
  options: Options,
  heldOut?: readonly Tensors[],
): Promise<Verification> {
  const verification = await check(source, await openOutput(files, name), engines, options, () => undefined, heldOut);
  if (!verification.ok) throw new VerificationError(verification);
  return verification;
}

/** Verifies two files that exist. The converted one may have been made with `weights`, whether `options` say so or not. */
export async function verifyModels(
  source: ModelFile,
  converted: ModelFile,
  engines: readonly Engine[],
  options: Options,
): Promise<Verification> {
  if (options.weights && !["float16", "int8"].includes(options.weights)) {
    throw new UsageError(`--weights takes float16 or int8, not "${options.weights}"`);
  }
  checkInterfaceOptions(options);
  checkStreamOptions(options);
  checkErrorBound(options);
  if (options.quantize === "int8" && !options.data) {
    throw new UsageError(
      "A model with fixed scales fits only inputs like those that calibrated it. Pass such with --data",
    );
  }
  const isAnnounced = options.weights || options.quantize;
  return check(source, converted, engines, options, isAnnounced ? () => undefined : narrowedWeights);
}

async function check(
  sourceFile: ModelFile,
  convertedFile: ModelFile,
  engines: readonly Engine[],
  options: Options,
  findWeights: typeof narrowedWeights,
  heldOut?: readonly Tensors[],
): Promise<Verification> {
  beginStep(options, "Loading the models to verify");
  const device = options.device && deviceNamed(options.device);
  const format = device?.format ?? (options.stream && convertedFile.descriptor);
  const target = await format?.output?.target({ device: device?.name });
  const { model: fitted, changes, pair } = await refit(await sourceFile.model(), options, target);
  const model = pair?.whole ?? fitted;
  const partner = await convertedFile.modelIfSupported();
  const data = options.data && (await bindInputs(model, options.data));
  const given = data ? [pair ? inWholeChunks(pair, data) : data] : heldOut;
  const panel = new Panel(model, requestOf(options), partner && findWeights(model, partner));

  const role = device ? "for a device" : "converted";
  return withSessions(sourceFile, convertedFile, role, engines, async (original, result, notes) => {
    const changed = changes.reduce(behind, original);
    const shaped = device ? inDeclaredShapes(result, fitted) : result;
    const hasIntegerPorts = options.integerIo || target?.capabilities({}).integers?.onlyIntegers;
    const scaled = hasIntegerPorts && partner ? inFloats(shaped, fitted, partner) : shaped;
    const source = pair ? lessPending(changed, pair) : changed;
    const converted = pair ? inChunks(scaled, pair) : scaled;
    const standIn = device
      ? [`The converted model ran in ${converted.engine}, and not in ${device.label} itself.`]
      : [];
    const interpreted = source.engine === INTERPRETER || converted.engine === INTERPRETER;
    const trial = new Trial(model, source, converted, panel.judges, options);
    const budget = interpreted ? BUDGETS.interpreter : BUDGETS.runtime;
    const chunks = new Map(Object.entries(options.stream ?? {}));
    const madeUp = () => ({
      sampler: new Sampler(model, options.seed),
      chooser: new SizeChooser(model, partner, chunks.keys()),
    });
    // A source that hides its state would go on where the stream begins anew.
    const takesOneSample = pair && trial.stateIsHidden;
    if (given) {
      for (const feed of takesOneSample ? given.slice(0, 1) : given) {
        await trial.attempt({ sizes: describeSizes(model, feed), feed, isGiven: true });
      }
    } else if (pair) {
      await trySequences(trial, pair, chunks, { ...madeUp(), budget, isGentle: !panel.isFullPrecision });
    } else {
      const { sampler, chooser } = madeUp();
      await new Schedule(trial, sampler, chooser, {
        budget,
        loudest: panel.isFullPrecision && !trial.stateIsHidden ? Infinity : GENTLE_AMPLITUDE,
      }).run();
    }
    if (!takesOneSample) await trial.repeat();
    panel.measureRounding(trial.accepted);

    const { cases, problems } = trial.finish();
    const outputs = panel.verdicts();
    return {
      ok: problems.length === 0 && outputs.every(({ problem }) => !problem),
      engines: { source: source.engine, converted: converted.engine },
      tolerance: panel.tolerance,
      cases,
      outputs,
      problems,
      ...whereItDiffers(trial, model, pair ? undefined : partner, panel.tolerance),
      notes: [...new Set([...notes, ...standIn, ...panel.notes(), ...(interpreted ? [WEAKER_CHECK] : [])])],
    };
  });
}

/** A quantised model is judged by its signal to noise, as one with int8 weights is. */
function requestOf({ quantize, minSnr = DEFAULT_MIN_SNR, tolerance, weights }: Options): Request {
  return quantize ? { weights: "int8", tolerance: tolerance ?? 10 ** (-minSnr / 20) } : { weights, tolerance };
}

function whereItDiffers({ wrongAt }: Trial, source: Model, converted: Model | undefined, tolerance: number) {
  if (!wrongAt) return {};
  // The interpreter would take too long over a long sample.
  const first = converted && !wrongAt.length && firstDifference(source, converted, wrongAt.feed, tolerance);
  return { differsAt: describeSample(wrongAt), ...(first && { firstDifference: first }) };
}

/** Loads both models at once, and closes them whatever happens. */
async function withSessions<Result>(
  sourceFile: ModelFile,
  convertedFile: ModelFile,
  convertedRole: Role,
  engines: readonly Engine[],
  use: (source: Session, converted: Session, notes: readonly string[]) => Promise<Result>,
): Promise<Result> {
  const sides = [
    { file: sourceFile, role: "source" as const, notes: [] as string[] },
    { file: convertedFile, role: convertedRole, notes: [] as string[] },
  ];
  const opened = await Promise.allSettled(
    sides.map(({ file, role, notes }) => openSession(file, engines, role, notes)),
  );
  try {
    const [source, converted] = opened.map((result, side) => {
      if (result.status === "fulfilled") return result.value;
      if (!(result.reason instanceof EvaluationError)) throw result.reason;
      throw new EvaluationError(`${sides[side].file.label} does not load: ${result.reason.message}`);
    });
    return await use(
      source,
      converted,
      sides.flatMap(({ notes }) => notes),
    );
  } finally {
    await Promise.all(opened.map((result) => result.status === "fulfilled" && result.value.close()));
  }
}
