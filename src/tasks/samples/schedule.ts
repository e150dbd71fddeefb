/** Which made-up samples a verification tries, and in which order. */
import { type Flavour, ORDINARY, type Sample, type Sampler } from "./sampler.js";
import { commonScales, type Scale, type SizeChooser, type Sizes } from "./sizes.js";

/** Whoever runs the samples. */
export interface Subject {
  readonly failed: boolean;
  /** Tells whether the source took the sample. `work` is an estimate, in multiplications. */
  attempt(sample: Sample, work: number): Promise<boolean>;
}

export interface Limits {
  /** Multiplications to spend on each kind of sample, beyond the few that are always tried. */
  readonly budget: number;
  /** The largest amplitude to try. */
  readonly loudest: number;
}

const SCALES: readonly Scale[] = [
  { batch: 1, other: 1 },
  { batch: 2, other: 3 },
  { batch: 3, other: 7, windows: 2 },
  { batch: 2, other: 32, windows: 3 },
  { batch: 24, other: 12 },
];

const COMMON = { elements: 2 ** 24, budgets: 10 };

/** Loud samples reach the bounds of clips and the tails of functions. Quiet ones suit audio, and show epsilons. */
const AMPLITUDES = [10, 0.002, 100, 0.05, 3000, 1];
/** A model with small inputs gets the amplitudes several times, until it has seen this many elements of each. */
const ROUNDS = { most: 4, elements: 2 ** 15 };

/** Further samples go through the remaining ids and keys: at most this many, each with about this many elements. */
const SWEEP = { count: 200, elements: 256 };

/** An axis grows in these steps, as far as the budget goes. Sizes times a sample rate pass 32 bits from the third on. */
const LENGTHS = [2 ** 8, 2 ** 12, 2 ** 16, 2 ** 20];
const LONG = { axes: 4, elements: 2 ** 22, shareOfBudget: 0.1 };
/** Where the estimate is far off, the time that a length took rules out the next. */
const SLOW_MILLISECONDS = 5000;

export class Schedule {
  /** The sizes that the source took, smallest first. */
  private readonly accepted: Sizes[] = [];

  constructor(
    private readonly subject: Subject,
    private readonly sampler: Sampler,
    private readonly chooser: SizeChooser,
    private readonly limits: Limits,
  ) {}

  async run(): Promise<void> {
    await this.findSizes();
    if (this.accepted.length === 0) return;
    this.accepted.sort((a, b) => this.chooser.elements(a) - this.chooser.elements(b));
    await this.varyValues();
    await this.sweep();
    await this.lengthen();
  }

  private timeAt(sizes: Sizes): number {
    return this.chooser.work(sizes).time;
  }

  private async attempt(sizes: Sizes, flavour: Flavour): Promise<boolean> {
    return !this.subject.failed && this.subject.attempt(this.sampler.sample(sizes, flavour), this.timeAt(sizes));
  }

  private async findSizes(): Promise<void> {
    const { accepted, chooser } = this;
    let spent = 0;
    const attemptFirstOf = async (candidates: readonly Sizes[], always = accepted.length < 2) => {
      for (const sizes of candidates) {
        if (!always && spent + this.timeAt(sizes) > this.limits.budget) return false;
        if (!(await this.attempt(sizes, ORDINARY))) continue;
        accepted.push(sizes);
        spent += this.timeAt(sizes);
        return true;
      }
      return false;
    };
    for (const scale of SCALES) await attemptFirstOf(chooser.candidates(scale));
    // With several dynamic axes, the common sizes make huge inputs. They are worth less once any size has run.
    const isAffordable = (sizes: Sizes) =>
      chooser.elements(sizes) <= COMMON.elements &&
      (accepted.length === 0 || this.timeAt(sizes) <= COMMON.budgets * this.limits.budget);
    const attemptCommon = (scale: Scale) => attemptFirstOf(chooser.candidates(scale).filter(isAffordable));
    for (const scale of commonScales) {
      if (accepted.length < 2 && (await attemptCommon(scale))) await attemptCommon({ ...scale, batch: 2 });
    }
    const tried = accepted.length > 0 ? accepted : chooser.candidates(SCALES[1]);
    const filled = tried.map((sizes) => chooser.filled(sizes));
    if (filled.every((sizes) => sizes !== undefined)) await attemptFirstOf(filled, true);
  }

  private async varyValues(): Promise<void> {
    const { budget, loudest } = this.limits;
    const round = AMPLITUDES.filter((amplitude) => amplitude <= loudest).map((amplitude) => ({ amplitude }));
    const sizes = this.accepted.findLast((each) => this.timeAt(each) * 32 <= budget) ?? this.accepted[0];
    const rounds = Math.min(ROUNDS.most, Math.ceil(ROUNDS.elements / this.chooser.elements(sizes)));
    const flavours = Array.from({ length: rounds }, () => [...round, ...this.sampler.landmarkFlavours]).flat();
    // One loud and one quiet sample are tried, whatever they cost.
    const count = Math.max(2, Math.floor(budget / 2 / this.timeAt(sizes)));
    for (const flavour of flavours.slice(0, count)) await this.attempt(sizes, flavour);
  }

  private async sweep(): Promise<void> {
    const { chooser, sampler } = this;
    sampler.startSweep();
    if (sampler.covered) return;
    // A model of many small features spends its time on nodes, not on elements, so few large batches are cheaper.
    const largest = this.accepted[this.accepted.length - 1];
    const growth = Math.ceil(SWEEP.elements / chooser.elements(largest));
    const grown = chooser.withBatchTimes(largest, growth);
    const sizes = growth > 1 && (await this.attempt(grown, ORDINARY)) ? grown : largest;
    if (sizes !== grown) sampler.startSweep();
    const count = Math.min(SWEEP.count, this.limits.budget / this.timeAt(sizes));
    for (let i = 1; i <= count && !sampler.covered && !this.subject.failed; i++) await this.attempt(sizes, ORDINARY);
  }

  private async lengthen(): Promise<void> {
    for (const names of this.chooser.axes().slice(0, LONG.axes)) {
      const [base] = this.accepted;
      const at = (length: number) => new Map([...base, ...names.map((name) => [name, length] as const)]);
      const longest = this.longestAffordable(at);
      const reached = Math.max(...this.accepted.flatMap((sizes) => names.map((name) => sizes.get(name) ?? 1)));
      for (const length of [...LENGTHS.filter((each) => each < longest), longest].filter((each) => each > reached)) {
        if (this.subject.failed) return;
        const start = performance.now();
        const sample = { ...this.sampler.sample(at(length)), length };
        const taken = await this.subject.attempt(sample, this.chooser.work(at(length), length).time);
        if (!taken || performance.now() - start > SLOW_MILLISECONDS) break;
      }
    }
  }

  /** A power of two, which strides divide. */
  private longestAffordable(at: (length: number) => Sizes): number {
    const fits = (length: number) => {
      const { time, elements } = this.chooser.work(at(length), length);
      return time <= this.limits.budget * LONG.shareOfBudget && elements <= LONG.elements;
    };
    let length = LENGTHS[LENGTHS.length - 1];
    while (length > 1 && !fits(length)) length /= 2;
    return length;
  }
}
