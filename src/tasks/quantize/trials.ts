/** Tries plans out in a simulation, in which floats are rounded as the integer kernels would round them. */
import type { Graph } from "../../graph/graph.js";
import { applyPlan } from "../../passes/quantization/apply-plan.js";
import type { Calibration } from "../../passes/quantization/calibration.js";
import type { Network } from "../../passes/quantization/network.js";
import type { Plan } from "../../passes/quantization/plan.js";
import { recentre } from "./recentre.js";
import type { Reference } from "./reference.js";
import type { GraphRunner } from "./run-graph.js";

/** The multiplications to spend on measuring one plan, and the fewest calls for that. */
const TRIAL = { work: 2e10, fewest: 8 };
/** More calls tell the offsets no better. */
const MOST_FOR_OFFSETS = 64;

export class Trials {
  readonly #calls: readonly number[];
  readonly #fitted = new WeakMap<Plan, Calibration>();

  constructor(
    private readonly network: Network,
    readonly calibration: Calibration,
    private readonly reference: Reference,
    private readonly runner: GraphRunner,
  ) {
    this.#calls = reference.some(Math.max(TRIAL.work / reference.work, TRIAL.fewest));
  }

  /** The noise of the worst output, as a share of its signal, on samples that calibrate. */
  async noiseOf(plan: Plan): Promise<number> {
    return Math.max(0, ...(await this.sharesOf(plan, this.#calls)));
  }

  /** The noise of each part of the outputs. */
  async sharesOf(plan: Plan, calls: readonly number[]): Promise<number[]> {
    const simulated = applyPlan(this.network, await this.#calibrationFor(plan), plan, {});
    this.runner.step("Measuring the error");
    return this.runner.withLowered(simulated, (run) => this.reference.noiseOf(run, calls));
  }

  /** What is written for a plan. */
  async graphOf(plan: Plan): Promise<Graph> {
    return applyPlan(this.network, await this.#calibrationFor(plan), plan);
  }

  async #calibrationFor(plan: Plan): Promise<Calibration> {
    const { network, calibration, reference, runner } = this;
    if (calibration.sites.size === 0) return calibration;
    // Other samples than those that measure the plan, as far as there are enough.
    const calls = reference.calibrating.filter((call) => !this.#calls.includes(call)).concat(this.#calls.toReversed());
    const some = reference.at(calls.slice(0, Math.min(this.#calls.length, MOST_FOR_OFFSETS)));
    const fitted = this.#fitted.get(plan) ?? (await recentre(network, calibration, plan, some, runner));
    this.#fitted.set(plan, fitted);
    return fitted;
  }
}
