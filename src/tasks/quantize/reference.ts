/** The float model's answers to the samples, against which every quantised form of it is measured. */
import * as D from "../../graph/dim.js";
import { EvaluationError, UsageError } from "../../graph/errors.js";
import { type Graph, type Model, nextState } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import type { StateLink } from "../../passes/quantization/network.js";
import { withPartLabels } from "../../passes/quantization/parts.js";
import { namedStates } from "../model-interface.js";
import { sizeAt } from "../samples/sizes.js";
import { estimateWork } from "../samples/work.js";
import { type Answer, NoiseMeter, type Part, partsOf } from "./noise.js";
import { type GraphRunner, type Run, runEach } from "./run-graph.js";
import type { Samples } from "./samples.js";

export interface Call extends Answer {
  /** Among the samples. */
  readonly index: number;
  readonly inputs: readonly Tensor[];
}

/** The multiplications to spend on one pass over the samples, and the bounds on their number. */
const PASS = { work: 1e11, fewest: 16, most: 2048 };
/** What any call costs, in multiplications. */
const PER_CALL = 2e6;
const HELD_OUT_EVERY = 4;

/** The multiplications of one call. The lowered graph may have far more nodes, and the source tells its loops' lengths. */
function workOf({ graph }: Model, lowered: Graph, inputs: readonly Tensor[]): number {
  const named = graph.inputs.flatMap(({ shape }, i) =>
    shape.map((dim, axis) => [D.nameOf(dim) ?? "", inputs[i].shape[axis]] as const),
  );
  const sizes = new Map(named);
  const sizeOf = (dim: D.Dim) => sizeAt(dim, sizes) ?? 1;
  return PER_CALL + Math.max(estimateWork(graph, sizeOf, 10).time, estimateWork(lowered, sizeOf, 1).time);
}

/** Whether a given state is what the call before has left, as nearly as two runtimes agree. */
function isLeftBy(given: Tensor, left: Tensor): boolean {
  if (`${given.shape}` !== `${left.shape}` || given.dtype !== left.dtype || given.dtype === "string") return false;
  const [x, y] = [given.numeric, left.numeric];
  let difference = 0;
  let power = 0;
  for (let i = 0; i < x.length; i++) {
    difference += (x[i] - y[i]) ** 2;
    power += y[i] ** 2;
  }
  return difference <= 1e-6 * power;
}

/** An input is a state by its name, or if most samples hold in it what an output gave for the sample before. */
function findStates(model: Model, calls: readonly Call[]): StateLink[] {
  const named = namedStates(model);
  return model.inputs.flatMap((name, input) => {
    if (named.includes(name)) return [{ input, output: model.outputs.indexOf(nextState(name)) }];
    const feedsBack = (output: number) => {
      const isHandedOn = (call: Call, i: number) =>
        isLeftBy(call.inputs[input], calls[i].outputs[output]) && !isLeftBy(call.inputs[input], calls[i].inputs[input]);
      return calls.slice(1).filter(isHandedOn).length > calls.length / 2;
    };
    const output = indices(model.outputs.length).find(feedsBack);
    return output === undefined ? [] : [{ input, output }];
  });
}

const mayHaveState = ({ graph }: Model) =>
  graph.inputs.some((x) =>
    graph.outputs.some((y) => x.dtype === y.dtype && x.rank === y.rank && x.shape.at(-1) === y.shape.at(-1)),
  );

export class Reference {
  readonly states: readonly StateLink[];
  /** A state's error is not measured by itself: it shows in the other outputs, once the state is fed back. */
  readonly parts: readonly Part[];
  /** Positions in `calls`. Nothing is fitted to made-up samples, so all of those count as both. */
  readonly calibrating: readonly number[];
  readonly heldOut: readonly number[];
  /** Whether each call goes on from the state that the one before has left. */
  readonly #continues: readonly boolean[];

  private constructor(
    model: Model,
    readonly calls: readonly Call[],
    /** Of one call, in multiplications. */
    readonly work: number,
    holdsOut: boolean,
  ) {
    this.states = findStates(model, calls);
    const positions = indices(model.outputs.length);
    const plain = positions.filter((position) => !this.states.some(({ output }) => output === position));
    this.parts = partsOf(calls, plain.length > 0 ? plain : positions);
    this.#continues = calls.map(
      ({ inputs }, i) =>
        i > 0 && this.states.every(({ input, output }) => isLeftBy(inputs[input], calls[i - 1].outputs[output])),
    );
    const firstHeld = calls.length - Math.floor(calls.length / HELD_OUT_EVERY);
    const isHeld = (i: number) => (this.states.length > 0 ? i >= firstHeld : i % HELD_OUT_EVERY === HELD_OUT_EVERY - 1);
    this.calibrating = indices(calls.length).filter((i) => !holdsOut || !isHeld(i));
    this.heldOut = indices(calls.length).filter((i) => !holdsOut || isHeld(i));
  }

  /** From the first of the `candidates` that the model can run. */
  static of(model: Model, lowered: Graph, candidates: Iterable<Samples>, runner: GraphRunner): Promise<Reference> {
    const { graph, labelled } = withPartLabels(model.graph);
    const inputsAt = (samples: Samples, index: number) => {
      const feed = samples.at(index);
      return model.inputs.flatMap((name) => feed.get(name) ?? []);
    };

    async function answer(samples: Samples, run: Run): Promise<Reference> {
      const work = workOf(model, lowered, inputsAt(samples, 0));
      const count = Math.min(samples.count, PASS.most, Math.max(PASS.fewest, Math.floor(PASS.work / work)));
      // Samples are often sorted by class, and are then better taken from all over. A stream must stay whole.
      const stride = mayHaveState(model) ? 1 : samples.count / count;
      const calls: Call[] = [];
      for (const i of indices(count)) {
        runner.step(`Running the float model: sample ${i + 1} of ${count}`);
        const index = Math.floor(i * stride);
        const inputs = inputsAt(samples, index);
        for (const name of samples.beginsAnew?.(index) ? [] : samples.unstated) {
          const left = calls.at(-1)?.outputs[model.outputs.indexOf(nextState(name))];
          const input = model.inputs.indexOf(name);
          if (left && `${left.shape}` === `${inputs[input].shape}`) inputs[input] = left;
        }
        const results = await run(inputs).catch((error) => {
          throw error instanceof EvaluationError ? new EvaluationError(`sample ${index}: ${error.message}`) : error;
        });
        const outputs = results.splice(0, model.outputs.length);
        calls.push({ index, inputs, outputs, labels: new Map(labelled.map((output, k) => [output, results[k]])) });
      }
      return new Reference(model, calls, work, !samples.isMadeUp);
    }

    return runner.withSource(graph, async (run) => {
      let failure = "any size that was tried";
      for (const samples of candidates) {
        try {
          return await answer(samples, run);
        } catch (error) {
          if (!(error instanceof EvaluationError)) throw error;
          failure = error.message;
        }
      }
      throw new UsageError(`--calibrate has to give inputs that the model takes. It fails at ${failure}`);
    });
  }

  /** So many of the calibrating calls: spread over them, or the first ones where a state ties them together. */
  some(count: number): number[] {
    const { calibrating } = this;
    const taken = Math.min(Math.max(Math.floor(count), 1), calibrating.length);
    const stride = this.states.length > 0 ? 1 : calibrating.length / taken;
    return indices(taken).map((i) => calibrating[Math.floor(i * stride)]);
  }

  at(positions: readonly number[]): Call[] {
    return positions.map((position) => this.calls[position]);
  }

  /**
   * Each part's noise over these calls, which get the `further` inputs too. With state, the model gets its own, and makes the
   * calls before them as well.
   */
  async noiseOf(run: Run, counted: readonly number[], further: readonly Tensor[] = []): Promise<number[]> {
    const meter = new NoiseMeter(this.parts);
    if (this.states.length === 0) {
      for await (const [call, results] of runEach(run, this.at(counted), ({ inputs }) => [...inputs, ...further]))
        meter.add(call, results);
      return meter.shares();
    }
    const isCounted = new Set(counted);
    let left: readonly Tensor[] = [];
    for (const i of indices(counted[counted.length - 1] + 1)) {
      const inputs = [...this.calls[i].inputs, ...further];
      if (this.#continues[i]) for (const { input, output } of this.states) inputs[input] = left[output];
      left = await run(inputs);
      if (isCounted.has(i)) meter.add(this.calls[i], left);
    }
    return meter.shares();
  }
}
