import type { Engine, Session, Span, Tensors } from "../engines/engine.js";
import { INTERPRETER } from "../engines/interpreter.js";
import type { ModelFile } from "../formats/model-file.js";
import { countOps, type OpCount } from "../formats/op-counts.js";
import { EvaluationError, UsageError } from "../graph/errors.js";
import { bindInputs } from "./data/inputs.js";
import { layerNamer } from "./layers.js";
import { type Sample, Sampler } from "./samples/sampler.js";
import { commonScales, describeSizes, SizeChooser } from "./samples/sizes.js";
import { openSession } from "./sessions.js";
import { beginStep, type TaskOptions } from "./task.js";
import type { CheckOptions } from "./verify.js";
import { spansByWork } from "./work-shares.js";

export interface TimingOptions extends TaskOptions, Pick<CheckOptions, "data" | "seed"> {
  /** How many calls to time. The default is as many as fit in a second. */
  calls?: number;
}

/** The time that a group of nodes takes in one call. */
export interface TimeShare {
  name: string;
  /** A node in a loop counts once for each step. */
  nodes: number;
  milliseconds: number;
  /** Of the time of all nodes, from 0 to 1. */
  share: number;
}

export interface ModelProfile {
  name: string;
  engine: string;
  calls: number;
  /** In milliseconds. */
  latency: { fastest: number; median: number };
  /** The runtime does not time its nodes. Their `milliseconds` are the median latency, split by their arithmetic. */
  isEstimate: boolean;
  /** For LiteRT in Python: the operators of the main subgraph that XNNPACK does not take. */
  outsideXnnpack?: OpCount[];
  ops: TimeShare[];
  layers: TimeShare[];
}

export interface Profile {
  sizes: string;
  models: ModelProfile[];
  notes: string[];
}

/** The models take turns in this many rounds, so that a busy moment on the machine hits them alike. */
const rounds = 5;

export async function profileModels(
  files: readonly ModelFile[],
  engines: readonly Engine[],
  options: TimingOptions,
): Promise<{ profile: Profile; spans: Span[][] }> {
  if (options.calls !== undefined && !(options.calls >= 1)) throw new UsageError("--calls has to be at least 1");
  beginStep(options, "Loading");
  const notes: string[] = [];
  const sessions: Session[] = [];
  try {
    for (const file of files) sessions.push(await openSession(file, engines, "alone", notes));
    const { sizes, feed } = await chooseSample(files, sessions[0], options);
    const feeds = sessions.map((session, index) => feedFor(session, feed, files[index].label));

    beginStep(options, "Warming up");
    const counts: number[] = [];
    for (const [index, session] of sessions.entries()) {
      const warm = Math.min(...(await session.time(feeds[index], 3)));
      counts.push(options.calls ?? Math.min(2000, Math.ceil(1000 / warm)));
    }
    const times = sessions.map((): number[] => []);
    for (let round = 0; round < rounds; round++) {
      beginStep(options, `Timing, round ${round + 1} of ${rounds}`);
      for (const [index, session] of sessions.entries()) {
        const calls = Math.ceil((counts[index] - times[index].length) / (rounds - round));
        times[index] = times[index].concat(await session.time(feeds[index], calls));
      }
    }

    beginStep(options, "Timing the nodes");
    const models: ModelProfile[] = [];
    const traces: Span[][] = [];
    for (const [index, { trace, engine, undelegated }] of sessions.entries()) {
      const { label: name } = files[index];
      const sorted = times[index].toSorted((a, b) => a - b);
      const median = sorted[sorted.length >> 1];
      const spans = ownTimes(trace ? await trace(feeds[index]) : spansByWork(await files[index].model(), feed, median));
      const layerOf = layerNamer(spans.map((span) => span.path));
      models.push({
        ...{ name, engine, calls: sorted.length },
        latency: { fastest: sorted[0], median },
        isEstimate: !trace,
        ...(undelegated && { outsideXnnpack: countOps(await undelegated()) }),
        ops: shares(spans, (span) => span.op),
        layers: shares(spans, (span) => layerOf(span.path)),
      });
      traces.push(trace ? spans : [{ name, op: "call", start: 0, milliseconds: median }]);
      if (!trace) notes.push(`${engine} does not time its nodes, so ${name} shows each op's share of the arithmetic.`);
    }
    if (sessions.some(({ engine }) => engine === INTERPRETER)) {
      notes.push(
        "The built-in interpreter is far slower than a real runtime, and not by one factor. Pass --python to time those.",
      );
    }
    return { profile: { sizes, models, notes: [...new Set(notes)] }, spans: traces };
  } finally {
    await Promise.all(sessions.map((session) => session.close()));
  }
}

/** The user's data, or else the first made-up sample that the model takes, at batch size 1. */
async function chooseSample(files: readonly ModelFile[], session: Session, options: TimingOptions): Promise<Sample> {
  const model = await files[0].model();
  const given = options.data && (await bindInputs(model, options.data));
  if (given) return { sizes: describeSizes(model, given), feed: given };
  const sampler = new Sampler(model, options.seed);
  const chooser = new SizeChooser(model, await files[1]?.modelIfSupported());
  let reason = "";
  for (const sizes of [...commonScales, { batch: 1, other: 1 }].flatMap((scale) => chooser.candidates(scale))) {
    const sample = sampler.sample(sizes);
    try {
      await session.run(feedFor(session, sample.feed, files[0].label));
      return sample;
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      reason ||= error.message;
    }
  }
  throw new EvaluationError(
    `The model rejected every sample. Pass inputs that it takes with --data. It said: ${reason}`,
  );
}

function feedFor(session: Session, feed: Tensors, label: string): Tensors {
  return new Map(
    session.inputs.map((name) => {
      const tensor = feed.get(name);
      if (!tensor) throw new UsageError(`${label} takes the input ${name}, which the first model lacks`);
      return [name, tensor];
    }),
  );
}

/** `path` is the name, under the names of the spans that hold this one. */
type TimedSpan = Span & { own: number; path: string };

/** Starts the spans at 0, and gives each the time that is not spent in the spans inside it, as in a loop's body. */
function ownTimes(spans: readonly Span[]): TimedSpan[] {
  const sorted = spans.toSorted((a, b) => a.start - b.start || b.milliseconds - a.milliseconds);
  const timed = sorted.map((span) => ({
    ...span,
    start: span.start - sorted[0].start,
    own: span.milliseconds,
    path: span.name,
  }));
  const open: TimedSpan[] = [];
  for (const span of timed) {
    const holds = (outer: Span) => outer.start + outer.milliseconds > span.start + span.milliseconds / 2;
    while (open.length > 0 && !holds(open[open.length - 1])) open.pop();
    const outer = open.at(-1);
    if (outer) {
      outer.own = Math.max(0, outer.own - span.milliseconds);
      span.path = `${outer.path}/${span.name}`;
    }
    open.push(span);
  }
  return timed;
}

function shares(spans: readonly TimedSpan[], groupOf: (span: TimedSpan) => string): TimeShare[] {
  const total = spans.reduce((sum, span) => sum + span.own, 0) || 1;
  const groups = new Map<string, TimeShare>();
  for (const span of spans) {
    const name = groupOf(span);
    const { nodes = 0, milliseconds = 0 } = groups.get(name) ?? {};
    groups.set(name, {
      name,
      nodes: nodes + 1,
      milliseconds: milliseconds + span.own,
      share: (milliseconds + span.own) / total,
    });
  }
  return [...groups.values()].sort((a, b) => b.milliseconds - a.milliseconds);
}

/** The Trace Event format, with one process for each model. */
export function chromeTrace({ models }: Profile, spans: readonly (readonly Span[])[]): string {
  const traceEvents = models.flatMap((model, pid) => [
    { ph: "M", pid, name: "process_name", args: { name: `${model.name} in ${model.engine}` } },
    ...spans[pid].map(({ name, op, start, milliseconds }) => ({
      ...{ ph: "X", pid, tid: 0, name: op, args: { node: name } },
      ...{ ts: 1000 * start, dur: 1000 * milliseconds },
    })),
  ]);
  return JSON.stringify({ traceEvents });
}
