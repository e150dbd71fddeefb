/** Finds the fastest plan whose noise is within a bound. */
import { type Harms, HIGHEST_PRICE, harmOf, type Plan, type Planner } from "../../passes/quantization/plan.js";

const LOWEST_PRICE = 1e-3;
const BISECTIONS = 16;
const MOST_TRIES = 6;
/** The harms add up only roughly, so a further try aims this much lower than they promise. */
const CAUTION = 0.9;
/** A plan with less than this share of the noise allowed is likely to be slower than it has to be. */
const WASTEFUL = 0.5;

export interface Tried {
  readonly plan: Plan;
  /** Of its worst output, as a share of the signal. */
  readonly noise: number;
}

const samePlan = (a: Plan, b: Plan) =>
  a.rounded.length === b.rounded.length && a.rounded.every((suspect, i) => suspect === b.rounded[i]);

export class Search {
  /** Empty as long as the fastest plan is good enough. */
  harms: Harms = new Map();
  readonly #tried: Tried[] = [];

  constructor(
    private readonly planner: Planner,
    private readonly noiseOf: (plan: Plan) => Promise<number>,
    private readonly measureHarms: () => Promise<Harms>,
  ) {}

  isMostExact(plan: Plan): boolean {
    return this.harms.size > 0 && samePlan(plan, this.planner.plan(this.harms, HIGHEST_PRICE));
  }

  /** A plan with at most this noise, or else the most exact one. */
  async reach(bound: number): Promise<Tried> {
    const fastest = await this.#try(this.planner.plan());
    if (fastest.noise <= bound) return fastest;
    if (this.harms.size === 0) this.harms = await this.measureHarms();

    // The harm that a plan may have lies between that of one which passed, and that of one which failed.
    let failed = harmOf(fastest.plan, this.harms);
    let passed: Tried | undefined;
    let harm = Math.min(bound, CAUTION * failed);
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const tried = await this.#try(this.#fastestWithin(harm));
      const own = harmOf(tried.plan, this.harms);
      if (tried.noise > bound) failed = own;
      else if (tried.noise > WASTEFUL * bound) return tried;
      else passed = tried;
      if (!passed && this.isMostExact(tried.plan)) break;
      const promised = (CAUTION * Math.max(own, tried === passed ? harm : 0) * bound) / tried.noise;
      const halfway = Math.sqrt(failed * (passed ? harmOf(passed.plan, this.harms) : 0));
      harm = passed && tries > 0 ? halfway : Math.min(promised, CAUTION * failed);
    }
    return passed ?? this.#try(this.planner.plan(this.harms, HIGHEST_PRICE));
  }

  async #try(plan: Plan): Promise<Tried> {
    const tried = this.#tried.find((earlier) => samePlan(earlier.plan, plan)) ?? {
      plan,
      noise: await this.noiseOf(plan),
    };
    this.#tried.push(tried);
    return tried;
  }

  #fastestWithin(harm: number): Plan {
    let low = LOWEST_PRICE;
    let high = HIGHEST_PRICE;
    for (let i = 0; i < BISECTIONS; i++) {
      const middle = Math.sqrt(low * high);
      if (harmOf(this.planner.plan(this.harms, middle), this.harms) <= harm) high = middle;
      else low = middle;
    }
    return this.planner.plan(this.harms, high);
  }
}
