/** Measures each output's noise against its signal, part by part where it joins different ranges. */
import { isFloat } from "../../graph/dtype.js";
import type { Tensor } from "../../graph/tensor.js";
import type { Range } from "../../passes/quantization/grid.js";

/** What the float model gives for one sample. */
export interface Answer {
  readonly outputs: readonly Tensor[];
  /** By an output's position: the number of the part that each of its elements comes from. */
  readonly labels: ReadonlyMap<number, Tensor>;
}

export interface Part {
  readonly output: number;
  /** Absent where the part is the whole output. */
  readonly labels?: ReadonlySet<number>;
  readonly range: Range;
  /** The variance over all samples. Absent for integers, of which the share that differ counts. */
  readonly power?: number;
}

class Moments {
  count = 0;
  sum = 0;
  squares = 0;
  low = Infinity;
  high = -Infinity;

  add(x: number): void {
    if (!Number.isFinite(x)) return;
    this.count++;
    this.sum += x;
    this.squares += x * x;
    this.low = Math.min(this.low, x);
    this.high = Math.max(this.high, x);
  }

  absorb(other: Moments): void {
    this.count += other.count;
    this.sum += other.sum;
    this.squares += other.squares;
    this.low = Math.min(this.low, other.low);
    this.high = Math.max(this.high, other.high);
  }

  get magnitude(): number {
    return Math.sqrt(this.squares / this.count) || 0;
  }

  /** What never varies is measured against its size, and zeros against 1. */
  get power(): number {
    const variance = this.magnitude ** 2 - (this.sum / this.count) ** 2;
    return this.high > this.low && variance > 0 ? variance : this.magnitude ** 2 || 1;
  }
}

/** Parts whose sizes are closer than this are measured together. */
const GAP = 4;

function floatParts(answers: readonly Answer[], output: number): Part[] {
  const byLabel = new Map<number, Moments>();
  for (const { outputs, labels } of answers) {
    const { numeric } = outputs[output];
    const numbers = labels.get(output)?.numeric;
    for (let i = 0; i < numeric.length; i++) {
      const label = numbers?.[i] ?? 0;
      const moments = byLabel.get(label) ?? new Moments();
      byLabel.set(label, moments);
      moments.add(numeric[i]);
    }
  }
  const groups: { labels: Set<number>; moments: Moments }[] = [];
  let previous = 0;
  for (const [label, moments] of [...byLabel].sort(([, a], [, b]) => a.magnitude - b.magnitude)) {
    const isApart = previous > 0 && moments.magnitude > GAP * previous;
    if (isApart || groups.length === 0) groups.push({ labels: new Set(), moments: new Moments() });
    groups[groups.length - 1].labels.add(label);
    groups[groups.length - 1].moments.absorb(moments);
    previous = moments.magnitude;
  }
  return groups.map(({ labels, moments: { low, high, power } }) => ({
    output,
    labels: groups.length > 1 ? labels : undefined,
    range: { low, high },
    power,
  }));
}

/** The parts of the outputs at these positions. */
export function partsOf(answers: readonly Answer[], positions: readonly number[]): Part[] {
  return positions.flatMap((output) =>
    isFloat(answers[0].outputs[output].dtype) ? floatParts(answers, output) : [{ output, range: { low: 0, high: 0 } }],
  );
}

export class NoiseMeter {
  readonly #totals: { count: number; noise: number }[];

  constructor(private readonly parts: readonly Part[]) {
    this.#totals = parts.map(() => ({ count: 0, noise: 0 }));
  }

  add({ outputs, labels }: Answer, results: readonly Tensor[]): void {
    for (const [index, { output, power, labels: own }] of this.parts.entries()) {
      const total = this.#totals[index];
      const want = outputs[output].data;
      const got = results[output].data;
      const numbers = labels.get(output)?.numeric;
      const fits = `${outputs[output].shape}` === `${results[output].shape}`;
      for (let i = 0; i < want.length; i++) {
        if (own && !own.has(numbers?.[i] ?? 0)) continue;
        total.count++;
        if (fits && Object.is(want[i], got[i])) continue;
        // A result of another shape, or one that is no number, is as good as none.
        const error = fits && power ? (Number(got[i]) - Number(want[i])) ** 2 / power : 1;
        total.noise += Number.isFinite(error) ? error : 1;
      }
    }
  }

  /** For each part, the noise's power over the signal's. A tenth of an integer output that differs is 20 dB. */
  shares(): number[] {
    return this.#totals.map(({ count, noise }, i) => (noise / Math.max(count, 1)) ** (this.parts[i].power ? 1 : 2));
  }
}

/** Where nothing differs, float32 itself is the limit. */
const EXACT = 1e-15;

export const decibelsOf = (share: number): number => -10 * Math.log10(Math.max(share, EXACT));
export const shareOf = (decibels: number): number => 10 ** (-decibels / 10);
