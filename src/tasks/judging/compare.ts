/** Holds one result against the source's, element by element. */
import { isFloat } from "../../graph/dtype.js";
import type { Tensor } from "../../graph/tensor.js";
import { formatType } from "../../graph/type.js";
import { magnitudesOf } from "./magnitudes.js";

export interface Difference {
  /** For strings, how many differ. */
  largestError: number;
  /** The largest finite magnitude in the source's output. */
  largestValue: number;
  /** Of an output that is judged by it: the signal to noise over all samples, in decibels. */
  signalToNoise?: number;
  /** Set if the two do not agree. */
  problem?: string;
}

export interface Allowance {
  readonly tolerance: number;
  /** The least scale. Rounding leaves errors of its own size in a result that happens to be near zero. */
  readonly floor?: number;
  /** What each element may be off by besides. */
  readonly slack?: ArrayLike<number>;
  /** The inputs are meant to be extreme, so an element at which the source overflows is held against nothing. */
  readonly mayOverflow?: boolean;
}

/** An element is held to the scale of those that are up to this many times larger. */
const NEIGHBOURHOOD = 32;
const NEAR_OVERFLOW = 1e37;

export function compareTypes(want: Tensor, got: Tensor): Difference | undefined {
  if (formatType(want) === formatType(got)) return undefined;
  return { largestError: Infinity, largestValue: 0, problem: `is ${formatType(got)}, not ${formatType(want)}` };
}

/** Infinite where only one of the two is a number, or where two strings differ. */
export function gapBetween(x: number | bigint | string, y: number | bigint | string): number {
  if (x === y) return 0;
  if (typeof x === "string") return Infinity;
  const gap = Math.abs(typeof x === "bigint" && typeof y === "bigint" ? Number(x - y) : Number(x) - Number(y));
  return Number.isNaN(gap) ? Infinity : gap;
}

/**
 * Floats agree where |got - want| <= tolerance * (scale + |want|), and anything else has to be equal. The scale is that
 * of the output's largest value, unless the element and a tenth of all others are far smaller than that.
 * A NaN from the source says that the input was outside its domain, and is held against nothing.
 */
export function compare(want: Tensor, got: Tensor, allowance: Allowance): Difference {
  const mismatch = compareTypes(want, got);
  if (mismatch) return mismatch;
  const { floor = 0, slack, mayOverflow } = allowance;
  const tolerance = isFloat(want.dtype) ? allowance.tolerance : 0;
  const { largest, largestOrdinary, low } = magnitudesOf(want);
  const x = want.data;
  const y = got.data;
  let largestError = 0;
  let wrong = 0;
  for (let i = 0; i < x.length; i++) {
    if (x[i] === y[i] || Number.isNaN(x[i])) continue;
    const size = Math.abs(Number(x[i])) || 0;
    if (mayOverflow && size > NEAR_OVERFLOW) continue;
    const error = gapBetween(x[i], y[i]);
    const scale = Math.max(floor, Math.min(largestOrdinary, NEIGHBOURHOOD * Math.max(low, size)));
    const allowed = size === Infinity ? 0 : tolerance * (scale + size);
    largestError = Math.max(largestError, error);
    if (error > allowed + (slack?.[i] ?? 0)) wrong++;
  }
  return {
    largestError: want.dtype === "string" ? wrong : largestError,
    largestValue: largest,
    ...(wrong > 0 && { problem: `differs in ${wrong} of ${x.length} values` }),
  };
}

/** Of two results for one output, the one to report. */
export function worseOf(a: Difference | undefined, b: Difference): Difference {
  if (!a) return b;
  if (!a.problem !== !b.problem) return a.problem ? a : b;
  return b.largestError > a.largestError ? b : a;
}
