import type { Session, Tensors } from "../engines/engine.js";
import { INTERPRETER } from "../engines/interpreter.js";
import { EvaluationError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import type { Tensor } from "../graph/tensor.js";
import { compare, type Difference } from "./compare.js";
import { nextState } from "./model-interface.js";
import { randomOutputs } from "./samples/hints.js";
import type { Sample } from "./samples/sampler.js";
import { beginStep, type TaskOptions } from "./task.js";
import type { Verification } from "./verify.js";

/** Calls both models on one sample after another, and keeps what came of it. */
export class Trial {
  readonly worst = new Map<string, Difference>();
  readonly random: string[];
  private readonly cases: Verification["cases"] = [];
  private readonly problems: string[] = [];
  /** The first samples that the source took, with its answers. */
  private readonly accepted: { sample: Sample; want: Tensors }[] = [];
  /** Outputs for which the source has given something other than NaN. */
  private readonly defined = new Set<string>();
  /** Each side's last outputs, which hold its next state. */
  private readonly last = new Map<Session, Tensors>();
  private failedFeed?: Tensors;

  constructor(
    private readonly model: Model,
    private readonly source: Session,
    private readonly converted: Session,
    private readonly tolerance: number,
    private readonly options: TaskOptions,
  ) {
    this.random = randomOutputs(model);
    const [known, taken] = [new Set(model.inputs), new Set(converted.inputs)];
    const unknown = converted.inputs.filter((name) => !known.has(name));
    const untaken = model.inputs.filter((name) => !taken.has(name) && !model.states.includes(name));
    if (unknown.length > 0) this.problems.push(`The source has no input ${unknown.slice(0, 5).join(", ")}`);
    if (untaken.length > 0) this.problems.push(`The converted model has no input ${untaken.slice(0, 5).join(", ")}`);
  }

  get failed(): boolean {
    return this.problems.length > 0 || this.failedFeed !== undefined;
  }

  /** Tells whether the source took the sample. */
  async attempt(sample: Sample): Promise<boolean> {
    if (this.problems.length > 0) return false;
    beginStep(this.options, `Verifying at ${sample.sizes}`);
    const want = await this.call(this.source, sample.feed);
    // The interpreter keeps nothing between calls, and is slow.
    const repeated = this.converted.engine === INTERPRETER ? 1 : 5;
    const skipped = typeof want === "string" ? want : undefined;
    if (typeof want !== "string") {
      if (this.accepted.length < repeated) this.accepted.push({ sample, want });
      await this.check(sample, want);
    }
    const told = this.cases.some((other) => other.sizes === sample.sizes && other.skipped);
    if (!skipped || !told) this.cases.push({ sizes: sample.sizes, ...(skipped && { skipped }) });
    return !skipped;
  }

  /** A second call shows state that a model keeps and should not, or should keep and does not. */
  async repeat(): Promise<void> {
    for (const { sample, want } of this.failed ? [] : this.accepted) {
      beginStep(this.options, `Verifying again at ${sample.sizes}`);
      const next = this.model.states.length > 0 ? await this.call(this.source, sample.feed) : want;
      if (typeof next !== "string") await this.check(sample, next);
    }
  }

  finish() {
    const undefinedOutputs = [...this.worst.keys()].filter((name) => !this.defined.has(name));
    if (this.problems.length === 0 && this.accepted.length === 0) {
      this.problems.push("The source rejected every sample. Pass inputs that it takes with --data");
    } else if (undefinedOutputs.length > 0) {
      this.problems.push(`The source gave only NaN for ${undefinedOutputs.join(", ")}. Pass other inputs with --data`);
    }
    return { cases: this.cases, problems: this.problems, failedFeed: this.failedFeed };
  }

  private async check({ sizes, feed }: Sample, want: Tensors): Promise<void> {
    const got = await this.call(this.converted, feed);
    if (typeof got === "string") {
      this.problems.push(`The converted model fails at ${sizes}: ${got}`);
      return;
    }
    for (const name of this.model.outputs) {
      const [x, y] = [want.get(name), got.get(name)];
      if (x && y) this.record(name, x, y, feed);
      else if (!this.model.states.some((state) => nextState(state) === name)) {
        this.problems.push(`The ${x ? "converted model" : "source"} has no output ${name}`);
      }
    }
  }

  private record(name: string, want: Tensor, got: Tensor, feed: Tensors): void {
    const found = compare(want, got, this.tolerance);
    const difference =
      this.random.includes(name) && want.dtype === got.dtype && want.shape.length === got.shape.length
        ? { largestError: 0, largestValue: found.largestValue }
        : found;
    if (want.size === 0 || [...want.data].some((value) => !Number.isNaN(value))) this.defined.add(name);
    if (difference.problem) this.failedFeed ??= feed;
    const known = this.worst.get(name);
    const worse =
      !known ||
      (!known.problem === !difference.problem ? difference.largestError > known.largestError : difference.problem);
    if (worse) this.worst.set(name, difference);
  }

  /** Runs one side with its own last state, where that has the shape which the sample needs. Text is a failure. */
  private async call(session: Session, feed: Tensors): Promise<Tensors | string> {
    const inputs = [...feed].filter(([name]) => !this.model.states.includes(name) || session.inputs.includes(name));
    const carried = inputs.map(([name, fresh]): [string, Tensor] => {
      const state = this.model.states.includes(name) ? this.last.get(session)?.get(nextState(name)) : undefined;
      return [name, state && `${state.shape}` === `${fresh.shape}` ? state : fresh];
    });
    try {
      const outputs = await session.run(new Map(carried));
      this.last.set(session, outputs);
      return outputs;
    } catch (error) {
      if (error instanceof EvaluationError) return error.message;
      throw error;
    }
  }
}
