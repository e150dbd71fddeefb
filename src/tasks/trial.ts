import type { Session, Tensors } from "../engines/engine.js";
import { INTERPRETER, runInInterpreter } from "../engines/interpreter.js";
import { EvaluationError } from "../graph/errors.js";
import { type Model, nextState } from "../graph/graph.js";
import type { Tensor } from "../graph/tensor.js";
import { outputsAfter } from "./judging/dependence.js";
import type { Judge } from "./judging/judge.js";
import { Nudger } from "./samples/nudge.js";
import type { Sample } from "./samples/sampler.js";
import type { Subject } from "./samples/schedule.js";
import { beginStep, type TaskOptions } from "./task.js";
import type { Verification } from "./verify.js";

/** Pairs of nudged inputs that show how certain the source is. */
const NUDGES = 4;
/** The samples that are given a second time. */
const REMEMBERED = 5;
/** The multiplications that a second opinion from the interpreter may take. */
const MOST_INTERPRETED = 5e9;
/** A call is taken never to end after this long, and a millisecond more for so many multiplications. */
const PATIENCE = { milliseconds: 60_000, multiplications: 2e4 };

export interface Accepted {
  readonly sample: Sample;
  readonly want: Tensors;
  readonly work: number | undefined;
}

/** Calls both models on one sample after another, and hands their answers to the judges. */
export class Trial implements Subject {
  /** The first samples that the source took, with its answers. */
  readonly accepted: Accepted[] = [];
  /** The first sample on which an output was wrong. */
  wrongAt?: Sample;
  private readonly cases: Verification["cases"] = [];
  private readonly problems: string[] = [];
  /** The outputs that have been compared, and whether the source has given anything but NaN for each. */
  private readonly defined = new Map<string, boolean>();
  /** Each side's last outputs, which hold its next state. */
  private readonly last = new Map<Session, Tensors>();
  /** The outputs that come after a sigmoid. */
  private readonly gated: ReadonlySet<string>;
  private nudger?: Nudger;

  constructor(
    private readonly model: Model,
    private readonly source: Session,
    private readonly converted: Session,
    private readonly judges: ReadonlyMap<string, Judge>,
    private readonly options: TaskOptions,
  ) {
    this.gated = outputsAfter(model, ({ op }) => op === "sigmoid" || op === "lstm" || op === "gru");
    const known = new Set(model.inputs);
    const taken = new Set(converted.inputs);
    const unknown = converted.inputs.filter((name) => !known.has(name));
    const untaken = model.inputs.filter((name) => !taken.has(name) && !model.states.includes(name));
    if (unknown.length > 0) this.problems.push(`The source has no input ${unknown.slice(0, 5).join(", ")}`);
    if (untaken.length > 0) this.problems.push(`The converted model has no input ${untaken.slice(0, 5).join(", ")}`);
  }

  get failed(): boolean {
    return this.problems.length > 0 || this.wrongAt !== undefined;
  }

  /** Whether the source's runtime keeps state that it neither takes nor gives. */
  get stateIsHidden(): boolean {
    return this.model.states.some((name) => !this.source.inputs.includes(name));
  }

  /** Tells whether the source took the sample. Without an estimate of its `work`, a call may take any time. */
  async attempt(sample: Sample, work?: number): Promise<boolean> {
    if (this.problems.length > 0) return false;
    beginStep(this.options, `Verifying at ${describeSample(sample)}`);
    const continued = this.continuing(sample);
    const want = await this.call(this.source, continued, work);
    const entry = { sizes: sample.sizes, ...(sample.values && { values: sample.values }) };
    if (typeof want === "string") {
      const told = this.cases.some((other) => other.sizes === sample.sizes && other.skipped);
      if (!told) this.cases.push({ ...entry, skipped: want });
      return false;
    }
    this.cases.push(entry);
    if (this.accepted.length < REMEMBERED && !sample.length) this.accepted.push({ sample, want, work });
    await this.check({ sample: continued, want, work });
    return true;
  }

  /** A second call shows state that a model keeps and should not, or should keep and does not. */
  async repeat(): Promise<void> {
    // The interpreter keeps nothing between calls, and is slow.
    const repeated = this.converted.engine === INTERPRETER ? this.accepted.slice(0, 1) : this.accepted;
    for (const { sample, want, work } of repeated) {
      if (this.failed) return;
      beginStep(this.options, `Verifying again at ${describeSample(sample)}`);
      const continued = this.continuing(sample);
      const next = this.model.states.length > 0 ? await this.call(this.source, continued, work) : want;
      if (typeof next !== "string") await this.check({ sample: continued, want: next, work });
    }
  }

  finish(): Pick<Verification, "cases" | "problems"> {
    const onlyNaN = [...this.defined].flatMap(([name, isDefined]) => (isDefined ? [] : [name]));
    if (this.problems.length === 0 && this.accepted.length === 0) {
      this.problems.push("The source rejected every sample. Pass inputs that it takes with --data");
    } else if (!this.failed && onlyNaN.length > 0) {
      this.problems.push(`The source gave only NaN for ${onlyNaN.join(", ")}. Pass other inputs with --data`);
    }
    return { cases: this.cases, problems: this.problems };
  }

  private async check({ sample, want, work }: Accepted): Promise<void> {
    const got = await this.call(this.converted, sample, work);
    if (typeof got === "string") {
      this.problems.push(`The converted model fails at ${describeSample(sample)}: ${got}`);
      return;
    }
    let nudged: Promise<Tensors[]> | undefined;
    let interpreted: Tensors[] | undefined;
    for (const [name, judge] of this.judges) {
      const x = want.get(name);
      const y = got.get(name);
      if (!x || !y) {
        const isState = this.model.states.some((state) => nextState(state) === name);
        if (!isState) this.problems.push(`The ${x ? "converted model" : "source"} has no output ${name}`);
        continue;
      }
      const nearby = async () => {
        nudged ??= this.answersNear(sample, work);
        const answers = [...(await nudged)];
        if (sample.isExtreme && this.gated.has(name)) {
          interpreted ??= this.interpretedAnswers(sample, work);
          answers.push(...interpreted);
        }
        return answers.flatMap((outputs) => outputs.get(name) ?? []);
      };
      this.defined.set(name, this.defined.get(name) || isDefined(x));
      if (await judge.add({ sample, want: x, got: y, nearby })) this.wrongAt ??= sample;
    }
  }

  private async answersNear(sample: Sample, work: number | undefined): Promise<Tensors[]> {
    // A further call would move the state on.
    if (this.stateIsHidden) return [];
    this.nudger ??= new Nudger(this.model);
    const answers = [];
    for (const feed of this.nudger.around(sample, NUDGES)) answers.push(await this.run(this.source, feed, work));
    return answers.filter((answer) => typeof answer !== "string");
  }

  /**
   * A runtime may give 0 for a sigmoid far out in its tail, and a logarithm or a division then makes much of that. No
   * nudge shows it, but the interpreter's answer does.
   */
  private interpretedAnswers({ feed }: Sample, work = Infinity): Tensors[] {
    if (this.source.engine === INTERPRETER || this.stateIsHidden || work > MOST_INTERPRETED) return [];
    try {
      return [runInInterpreter(this.model, feed)];
    } catch (error) {
      if (error instanceof EvaluationError) return [];
      throw error;
    }
  }

  /**
   * The sample with the state that the last call left, where that has the shape which the sample needs. Both sides get
   * the source's if it gives it, so that rounding errors do not add up over calls.
   */
  private continuing(sample: Sample): Sample {
    const last = this.last.get(this.stateIsHidden ? this.converted : this.source);
    const feed = new Map(sample.feed);
    for (const name of this.model.states) {
      const state = last?.get(nextState(name));
      // A state with a start of its own has its own shape too, which may grow.
      const fits = this.model.starts?.has(name) || `${state?.shape}` === `${feed.get(name)?.shape}`;
      if (state && fits && isAllFinite(state)) feed.set(name, state);
    }
    return { ...sample, feed };
  }

  private async call(session: Session, { feed }: Sample, work: number | undefined): Promise<Tensors | string> {
    const outputs = await this.run(session, feed, work);
    if (typeof outputs !== "string") this.last.set(session, outputs);
    return outputs;
  }

  /** Text is a failure. */
  private async run(session: Session, feed: Tensors, work: number | undefined): Promise<Tensors | string> {
    const inputs = [...feed].filter(([name]) => !this.model.states.includes(name) || session.inputs.includes(name));
    const limit = Math.min(
      PATIENCE.milliseconds + Math.round((work ?? Infinity) / PATIENCE.multiplications),
      2 ** 31 - 1,
    );
    const timeout = AbortSignal.timeout(limit);
    const { signal } = this.options;
    try {
      return await session.run(new Map(inputs), signal ? AbortSignal.any([signal, timeout]) : timeout);
    } catch (error) {
      if (error instanceof EvaluationError) return error.message;
      if (error === timeout.reason) return `It has not ended after ${Math.round(limit / 1000)} s`;
      throw error;
    }
  }
}

export const describeSample = ({ sizes, values }: Sample): string => (values ? `${sizes}, on ${values}` : sizes);

function isDefined(x: Tensor): boolean {
  for (const value of x.data) if (!Number.isNaN(value)) return true;
  return x.size === 0;
}

function isAllFinite(x: Tensor): boolean {
  for (const value of x.data) if (typeof value === "number" && !Number.isFinite(value)) return false;
  return true;
}
