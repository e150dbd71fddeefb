/**
 * Quantises a model that is lowered for its target, and holds the result to a stated error:
 *
 *   float answers ─ calibrate ─ plan ─ simulate ─ write ─ run the file on the samples held out
 *                                ▲ measure harms ┘                 │
 *                                └─────────── too noisy ───────────┘
 */
import type { Tensors } from "../../engines/engine.js";
import { shippedEngines } from "../../engines/shipped.js";
import type { QuantizeMode, Written } from "../../formats/format.js";
import { EvaluationError, refuse, UnsupportedError, UsageError } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";
import { type Capabilities, withAnyLoop } from "../../passes/capabilities.js";
import { loweringFor } from "../../passes/pipeline.js";
import { choicesFor } from "../../passes/quantization/choices.js";
import { formingLayers, restoreWeights } from "../../passes/quantization/form-layers.js";
import { withIntegerPorts } from "../../passes/quantization/integer-ports.js";
import { Network } from "../../passes/quantization/network.js";
import { Planner } from "../../passes/quantization/plan.js";
import { isQuantized } from "../../passes/quantization/sources.js";
import { runPasses } from "../../passes/runner.js";
import { gather, plainFiles } from "../convert.js";
import { inFloats } from "../interface/sessions.js";
import { openOutput } from "../open-bytes.js";
import type { StreamPair } from "../stream/chunks.js";
import { readSequences } from "../stream/samples.js";
import type { TaskOptions } from "../task.js";
import { balanceChannels } from "./balance.js";
import { calibrate, withoutData } from "./calibrate.js";
import { measureHarms } from "./harms.js";
import { shareOf } from "./noise.js";
import { DEFAULT_MIN_SNR, type QuantizeOptions } from "./options.js";
import { Reference } from "./reference.js";
import { blame, describeLayers, describeOutput, errorByLayer, errorsOf } from "./report.js";
import { GraphRunner, runOf } from "./run-graph.js";
import { madeUpSamples, readSamples } from "./samples.js";
import { Search } from "./search.js";
import { limitStates } from "./state-ranges.js";
import type { Quantization } from "./summary.js";
import { Trials } from "./trials.js";

export interface Job extends QuantizeOptions, TaskOptions {
  readonly mode: QuantizeMode;
  /** With the interface that the result is to have. */
  readonly source: Model;
  /** If it streams, the data holds sequences for the model that it was made from. */
  readonly pair?: StreamPair;
  readonly capabilities: Capabilities;
  lower(model: Model): Model;
  write(model: Model): Promise<Written>;
}

export interface Quantized {
  readonly model: Model;
  readonly report: Quantization;
  /** The samples that were kept out of calibration, as the source takes them. Made-up chunks are no such. */
  readonly heldOut?: readonly Tensors[];
}

/** The search aims so many decibels higher, as few samples measure only roughly, and those that calibrate flatter the model. */
const MARGIN = { rough: 0.5, flattered: 1.5 };
const MOST_FILES = 4;

/** A call of this many multiplications is worth a second thread, and the memory of another copy of the model. */
const WORTH_A_THREAD = 1e8;

export async function quantize(job: Job): Promise<Quantized> {
  const runner = new GraphRunner(job);
  try {
    return await quantizeWith(runner, job);
  } finally {
    await runner.close();
  }
}

async function quantizeWith(runner: GraphRunner, job: Job): Promise<Quantized> {
  const { mode, source, capabilities, calibrate: data, minSnr = DEFAULT_MIN_SNR, integerIo = false } = job;
  const scheme = capabilities.integers ?? refuse(`${capabilities.name} has no integer kernels`);
  if (isQuantized(source)) {
    throw new UsageError("The model is quantised already, and stays so without --quantize");
  }
  const given = data && (await (job.pair ? readSequences(job.pair, data) : readSamples(source, data)));
  const candidates = given ? [given] : madeUpSamples(source);
  const lowered = runPasses(job.lower(runPasses(source, [restoreWeights])), formingLayers);
  const reference = await Reference.of(source, lowered.graph, candidates, runner);
  if (reference.work > WORTH_A_THREAD) runner.threads = 2;

  const balanced = mode === "int8" ? await balanceChannels(lowered.graph, scheme, reference, runner) : lowered.graph;
  const network = new Network(balanced, scheme, { states: reference.states, integerPorts: integerIo });
  const bound = shareOf(minSnr);

  const seen = data ? await calibrate(network, reference, runner, { scales: mode === "int8" }) : withoutData(network);
  const choices = choicesFor(network, seen);
  const planner = new Planner(network, seen, choices);
  const has16Bits = choices.some(({ wide }) => wide === "int16");
  const calibration = has16Bits
    ? await limitStates(
        network,
        seen,
        (each) => new Trials(network, each, reference, runner).noiseOf(planner.widest()),
        bound / 100,
      )
    : seen;
  const trials = new Trials(network, calibration, reference, runner);
  const measure = () => measureHarms(network, calibration, choices, reference, runner);
  const search = new Search(planner, (plan) => trials.noiseOf(plan), measure);

  const lowering = loweringFor(withAnyLoop(capabilities));
  let aim = shareOf(minSnr + (data ? MARGIN.flattered : MARGIN.rough));
  for (let files = 1; ; files++) {
    const { plan, noise: promised } = await search.reach(aim);
    const { harms } = search;
    const paired = { ...lowered, graph: await trials.graphOf(plan) };
    const model = runPasses(integerIo ? withIntegerPorts(paired) : paired, [lowering]);
    runner.step("Measuring the file's error on the samples that were held out");
    const { engine, shares } = (await measureFile(model, job, reference)) ?? {
      shares: await trials.sharesOf(plan, reference.heldOut),
      engine: `a simulation in ${runner.engine}`,
    };
    const outputs = errorsOf(source, reference.parts, shares);
    const noise = Math.max(0, ...shares);
    if (noise <= bound) {
      const { calibrating, heldOut, states } = reference;
      const measured = job.errorByLayer && (harms.size > 0 ? harms : await measure());
      const report = {
        mode,
        minSnr,
        samples: { calibrating: calibrating.length, heldOut: heldOut.length, madeUp: !data },
        engine,
        outputs,
        fedBack: states.map(({ input, output }) => ({ input: source.inputs[input], output: source.outputs[output] })),
        ...describeLayers(choices, plan, harms, { mode, bound }),
        ...(measured && { errorByLayer: errorByLayer(choices, plan, measured, mode) }),
      };
      const kept = reference.at(heldOut);
      const feeds = job.pair
        ? given?.sourceFeeds?.(kept.map(({ index }) => index))
        : kept.map(({ inputs }) => new Map(source.inputs.map((name, k) => [name, inputs[k]])));
      return { model, report, heldOut: feeds };
    }
    if (search.isMostExact(plan) || files > MOST_FILES) {
      const worst = outputs[shares.indexOf(noise)];
      const figure = `${worst.signalToNoise.toFixed(1)} dB for ${describeOutput(worst)}`;
      const reason = `--quantize ${mode} reaches at best ${figure}${data ? "" : " on made-up inputs"}, and --min-snr is ${minSnr}`;
      const remedy = data ? "Lower that, or use --weights float16" : "Lower that, or pass real inputs with --calibrate";
      throw new UnsupportedError([{ op: "", node: "", reason, remedy }, ...blame(choices, plan, harms, noise)]);
    }
    aim = files < MOST_FILES ? (shareOf(MARGIN.rough) * promised * bound) / noise : 0;
  }
}

/** Runs the file in its own runtime, if that comes with the package. */
async function measureFile(model: Model, job: Job, reference: Reference) {
  const files = plainFiles(await job.write(model));
  const file = await openOutput(gather(files), files[0].path);
  const [engine] = shippedEngines({});
  try {
    const session = await engine(file, "converted");
    if (typeof session !== "object") return undefined;
    const run = runOf(inFloats(session, job.source, model), model, job.signal);
    const shares = await reference.noiseOf(run, reference.heldOut).finally(() => session.close());
    return { engine: session.engine, shares };
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    return refuse(
      `its quantised form fails in the runtime: ${error.message}`,
      "--weights int8 makes the file as small",
    );
  }
}
