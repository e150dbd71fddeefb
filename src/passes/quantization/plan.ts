/**
 * Chooses each kernel's precision. For a given price of noise, the plan with the least
 *
 *   time of the kernels + time at the borders between precisions + price · harm of what is rounded
 *
 * is a minimum cut, with the int8 kernels on one side. A higher price gives a slower and more exact plan.
 */
import type { Calibration } from "./calibration.js";
import type { Choice } from "./choices.js";
import { FlowNetwork, SINK, SOURCE } from "./min-cut.js";
import type { Kernel, Network, Site } from "./network.js";
import type { Precision } from "./scheme.js";
import { allWeights, type Weights } from "./weights.js";

/** What may be rounded to 8 bits: a site, weights, or the operand of a dynamic kernel. */
export type Suspect = Site | Weights | Kernel;

/** The noise that rounding each alone adds to the outputs, as a share of their signal. */
export type Harms = ReadonlyMap<Suspect, number>;

export interface Plan {
  readonly precisions: ReadonlyMap<Kernel, Precision>;
  readonly floatWeights: ReadonlySet<Weights>;
  /** All that the plan rounds to 8 bits. */
  readonly rounded: readonly Suspect[];
}

/** Prices are in the model's whole time, for a noise as large as the signal. */
export const HIGHEST_PRICE = 1e12;

/** The share of the weights that may stay in floats because they do harm. With more, the model would hardly be quantised. */
const MOST_KEPT = 1 / 6;
/** The smallest weights, up to this share of all, stay in floats wherever a float kernel reads them. */
const SPARED = 0.04;
/** Keeping a share of the weights in floats counts as this many times that share of the model's time. */
const SIZE_PRICE = 4;

/** A kernel that ought to have 16 bits has 8 only if what comes before it cannot have more. That costs so many times the whole. */
const LAST_RESORT = 1e4;

const sum = (numbers: readonly number[]) => numbers.reduce((total, each) => total + each, 0);
const sizeOf = ({ tensor }: Weights) => tensor.size;

/** Those of the weights, in their order, that fit into a budget together. */
function within(weights: readonly Weights[], budget: number): Set<Weights> {
  const taken = new Set<Weights>();
  let left = budget;
  for (const each of weights) {
    if (sizeOf(each) > left) continue;
    taken.add(each);
    left -= sizeOf(each);
  }
  return taken;
}

export class Planner {
  /** Of the model with every kernel wide. Prices are in this unit. */
  readonly #wholeTime: number;
  readonly #weights: readonly Weights[];
  readonly #totalSize: number;
  readonly #spared: ReadonlySet<Weights>;
  readonly #touching = new Map<Site, Choice[]>();

  constructor(
    private readonly network: Network,
    private readonly calibration: Calibration,
    readonly choices: readonly Choice[],
  ) {
    this.#wholeTime = sum(choices.map((choice) => choice.time(choice.wide ?? "int8")));
    this.#weights = allWeights(network.weights);
    this.#totalSize = sum(this.#weights.map(sizeOf));
    const bySize = this.#weights.toSorted((a, b) => sizeOf(a) - sizeOf(b));
    this.#spared = within(bySize, SPARED * this.#totalSize);
    for (const choice of choices) {
      for (const site of choice.sites) this.#touching.set(site, [...(this.#touching.get(site) ?? []), choice]);
    }
  }

  plan(harms: Harms = new Map(), price = 0): Plan {
    const penalty = (suspect: Suspect) => price * this.#wholeTime * (harms.get(suspect) ?? 0);
    const kept = this.#keptWeights(harms, penalty);
    const widePrecision = (choice: Choice): Precision => {
      if (choice.weights.some((weights) => kept.has(weights))) return "float";
      const saved = Math.max(choice.time("float") - choice.time("dynamic"), 1);
      return choice.hasDynamicKernel && penalty(choice.kernel) < saved ? "dynamic" : (choice.wide ?? "float");
    };
    const isBarred = (choice: Choice) => !!choice.obstacle || choice.weights.some((weights) => kept.has(weights));
    const isNarrow = this.#cut(widePrecision, isBarred, penalty);

    const precisions = new Map(
      this.choices.map((choice) => [choice.kernel, isNarrow(choice) ? "int8" : widePrecision(choice)] as const),
    );
    const inIntegers = this.choices.filter(({ kernel }) => precisions.get(kernel) !== "float");
    const needed = new Set(inIntegers.flatMap(({ weights }) => weights));
    const floatWeights = new Set([...kept, ...[...this.#spared].filter((weights) => !needed.has(weights))]);
    const rounded = [
      ...new Set(this.choices.filter(isNarrow).flatMap(({ sites }) => sites)),
      ...this.#weights.filter((weights) => !floatWeights.has(weights)),
      ...inIntegers.map(({ kernel }) => kernel).filter((kernel) => precisions.get(kernel) === "dynamic"),
    ];
    return { precisions, floatWeights, rounded };
  }

  /** The plan that rounds no activation to 8 bits if it can help it. */
  widest(): Plan {
    return this.plan(new Map(this.network.sites.map((site) => [site, 1])), HIGHEST_PRICE);
  }

  #keptWeights(harms: Harms, penalty: (suspect: Suspect) => number): Set<Weights> {
    if (this.network.scheme.onlyIntegers) return new Set();
    const lostTime = new Map<Weights, number>();
    for (const choice of this.choices) {
      const lost = choice.time("float") - choice.time(choice.wide ?? "float");
      for (const weights of choice.weights) lostTime.set(weights, (lostTime.get(weights) ?? 0) + lost);
    }
    const cost = (weights: Weights) =>
      (SIZE_PRICE * this.#wholeTime * sizeOf(weights)) / this.#totalSize + (lostTime.get(weights) ?? 0);
    const harmPerByte = (weights: Weights) => (harms.get(weights) ?? 0) / sizeOf(weights);
    const worthIt = this.#weights.filter((weights) => penalty(weights) > cost(weights));
    return within(
      worthIt.sort((a, b) => harmPerByte(b) - harmPerByte(a)),
      MOST_KEPT * this.#totalSize,
    );
  }

  #borderTime(site: Site): number {
    return this.network.scheme.costs.border * (this.calibration.sites.get(site)?.elements ?? 0);
  }

  #cut(
    widePrecision: (choice: Choice) => Precision,
    isBarred: (choice: Choice) => boolean,
    penalty: (suspect: Suspect) => number,
  ): (choice: Choice) => boolean {
    const flows = new FlowNetwork();
    const vertices = new Map(this.choices.map((choice) => [choice, flows.addVertex()]));
    const vertexOf = (choice: Choice) => vertices.get(choice) ?? SINK;
    for (const [choice, vertex] of vertices) {
      const wide = widePrecision(choice);
      const saved = choice.time(wide) - choice.time("int8") + (wide === "dynamic" ? penalty(choice.kernel) : 0);
      // However small a layer is, whoever asks for int8 gets it where that does no harm.
      const least = choice.weights.length > 0 ? 1 + sum(choice.sites.map((site) => this.#borderTime(site))) : 0;
      if (isBarred(choice)) flows.connect(vertex, SINK, wide === "int16" ? LAST_RESORT * this.#wholeTime : Infinity);
      else flows.connect(SOURCE, vertex, choice.wide ? Math.max(saved, least) : Infinity);
    }
    const floatEnds = this.#floatEnds();
    for (const [site, touching] of this.#touching) {
      // A site pays for a border once if any of its kernels is int8, and once if any is not. Each pays at least once.
      const anyNarrow = flows.addVertex();
      const anyWide = flows.addVertex();
      flows.connect(anyNarrow, SINK, this.#borderTime(site) + penalty(site));
      if (!floatEnds.has(site)) flows.connect(SOURCE, anyWide, this.#borderTime(site));
      for (const choice of touching) {
        flows.connect(vertexOf(choice), anyNarrow, Infinity);
        flows.connect(anyWide, vertexOf(choice), Infinity);
      }
    }
    if (this.network.scheme.neverWidens) {
      for (const [from, to] of this.#handovers()) flows.connect(vertexOf(from), vertexOf(to), Infinity);
    }
    const isOnSourceSide = flows.cut();
    return (choice) => isOnSourceSide(vertexOf(choice));
  }

  /** Each pair of integer kernels of which the second takes what the first gives. */
  #handovers(): [Choice, Choice][] {
    const inIntegers = this.choices.filter(({ obstacle, wide }) => !obstacle || wide === "int16");
    const givers = new Map(
      inIntegers.flatMap((choice) => this.network.givenBy(choice.kernel).map((y) => [y, choice] as const)),
    );
    return inIntegers.flatMap((taker) =>
      this.network.takenBy(taker.kernel).flatMap((x): [Choice, Choice][] => {
        const giver = givers.get(x);
        return giver ? [[giver, taker]] : [];
      }),
    );
  }

  /** The sites that are floats at one end whatever the plan is: the model's interface, and that of its regions. */
  #floatEnds(): Set<Site> {
    const { sites, uses } = this.network;
    const hasOwnEnd = (site: Site) =>
      this.#touching.get(site)?.some(({ kernel: { kind } }) => kind === "port" || kind === "carry");
    return new Set(
      sites.filter((site) => !hasOwnEnd(site) && site.values.some((x) => !x.producer || uses.isResult(x))),
    );
  }
}

export const harmOf = ({ rounded }: Plan, harms: Harms): number => sum(rounded.map((each) => harms.get(each) ?? 0));
