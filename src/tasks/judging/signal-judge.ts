/**
 * Two right runs of a quantised model round a few values differently, and each layer spreads that. A single element may
 * then be far off, so such an output is judged by its signal to noise over all samples.
 */
import { BYTES, isFloat } from "../../graph/dtype.js";
import { producedBy, type Value } from "../../graph/graph.js";
import type { Tensor } from "../../graph/tensor.js";
import { definitionOf } from "../../ops/index.js";
import { compare, compareTypes, type Difference, gapBetween, worseOf } from "./compare.js";
import type { Answer, Judge } from "./judge.js";
import { magnitudesOf } from "./magnitudes.js";

/** Sums of squares over one answer. */
export interface Energy {
  readonly signal: number;
  readonly noise: number;
}

/** The levels that an output's values lie on. */
export interface Levels {
  /** The value that stands for zero. */
  readonly zero: number;
  /** An error of one step is the rounding itself, and is no noise. */
  readonly step: number;
}

export function levelsOf(output: Value): Levels {
  let value = output;
  while (value.producer && definitionOf(value.producer).moves && value.producer.inputs.length > 0) {
    [value] = value.producer.inputs;
  }
  const [, , zero] = producedBy(value, "quantize")?.inputs ?? [];
  if (zero) return { zero: zero.constant?.size === 1 ? zero.constant.numeric[0] : 0, step: 1 };
  const [, scale] = producedBy(value, "dequantize")?.inputs ?? [];
  return { zero: 0, step: scale?.constant?.size === 1 ? scale.constant.numeric[0] : 0 };
}

/** Indices, flags and strings are right or wrong. Each counts as a signal of 1, and a wrong one as this much noise. */
const WRONG_CHOICE = 0.1;

export function energyOf(want: Tensor, got: Tensor, { zero, step }: Levels): Energy {
  const isQuantity = isFloat(want.dtype) || step > 0 || (want.dtype !== "bool" && [1, 2].includes(BYTES[want.dtype]));
  const { largestOrdinary } = magnitudesOf(want);
  let signal = 0;
  let noise = 0;
  for (let i = 0; i < want.size; i++) {
    if (Number.isNaN(want.data[i])) continue;
    const gap = gapBetween(want.data[i], got.data[i]);
    const size = Math.abs(Number(want.data[i]));
    if (!isQuantity) {
      signal += 1;
      noise += gap > 0 ? WRONG_CHOICE : 0;
    } else if (size > largestOrdinary) {
      // A marker is no signal, and its error counts as if it had an ordinary size.
      noise += gap === 0 ? 0 : (largestOrdinary * (gap / size) || Infinity) ** 2;
    } else {
      signal += (Number(want.data[i]) - zero) ** 2;
      noise += Math.max(0, gap - step) ** 2;
    }
  }
  return { signal, noise };
}

/** The noise's amplitude as a share of the signal's. No answer counts for more than one of middling signal. */
export function noiseShare(energies: readonly Energy[]): number {
  const signals = energies.map(({ signal }) => signal).filter((signal) => signal > 0);
  const middling = signals.sort((a, b) => a - b)[signals.length >> 1] ?? 1;
  let signal = 0;
  let noise = 0;
  for (const energy of energies) {
    const weight = 1 / Math.max(energy.signal, middling);
    signal += weight * energy.signal;
    noise += weight * energy.noise;
  }
  return noise === 0 ? 0 : Math.sqrt(noise / signal);
}

const decibels = (share: number) => -20 * Math.log10(share);

export class SignalJudge implements Judge {
  private readonly energies: Energy[] = [];
  private worst?: Difference;

  /** `tolerance` is the most noise to allow, as a share of the signal. */
  constructor(
    public tolerance: number,
    readonly levels: Levels,
  ) {}

  get share(): number {
    return noiseShare(this.energies);
  }

  async add({ want, got }: Answer): Promise<boolean> {
    const mismatch = compareTypes(want, got);
    this.worst = worseOf(this.worst, mismatch ?? largestOf(want, got));
    if (!mismatch) this.energies.push(energyOf(want, got, this.levels));
    return mismatch !== undefined;
  }

  verdict(): Difference | undefined {
    const { worst, share, tolerance } = this;
    if (!worst || worst.problem) return worst;
    const figure = (ratio: number) => `${decibels(ratio).toFixed(1)} dB`;
    const problem = `has a signal to noise of ${figure(share)}, and needs ${figure(tolerance)}`;
    return { ...worst, signalToNoise: decibels(share), ...(!(share <= tolerance) && { problem }) };
  }
}

function largestOf(want: Tensor, got: Tensor): Difference {
  const { largestError, largestValue } = compare(want, got, { tolerance: 0 });
  return { largestError, largestValue };
}
