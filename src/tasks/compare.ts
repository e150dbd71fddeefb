import { isFloat } from "../graph/dtype.js";
import type { Tensor } from "../graph/tensor.js";
import { formatType } from "../graph/type.js";

export interface Difference {
  /** For strings, how many differ. */
  largestError: number;
  /** The largest finite magnitude in the source's output. */
  largestValue: number;
  /** Set if the two do not agree. */
  problem?: string;
}

/** Keeps outputs near zero from being held to a tolerance near zero. */
const smallestScale = 0.01;

/** From this tolerance on, a model is taken to be quantised, so that its integer outputs are rounded floats. */
const coarse = 0.01;

/**
 * Floats agree where |got - want| <= tolerance * (largest value + |want|), and anything else has to be equal.
 * A NaN from the source says that the input was outside its domain, and is held against nothing.
 */
export function compare(want: Tensor, got: Tensor, tolerance: number): Difference {
  if (formatType(want) !== formatType(got)) {
    return { largestError: Infinity, largestValue: 0, problem: `is ${formatType(got)}, not ${formatType(want)}` };
  }
  const [x, y] = [want.data, got.data];
  const approximate = isFloat(want.dtype) || (tolerance >= coarse && /^u?int(8|16)$/.test(want.dtype));
  let [largestError, largestValue, wrong] = [0, 0, 0];
  for (const value of want.dtype === "string" ? [] : want.numeric) {
    if (Number.isFinite(value)) largestValue = Math.max(largestValue, Math.abs(value));
  }
  for (let i = 0; i < x.length; i++) {
    if (x[i] === y[i] || Number.isNaN(x[i])) continue;
    const gap = Math.abs(Number(x[i]) - Number(y[i]));
    const error = want.dtype === "string" ? largestError + 1 : Number.isNaN(gap) ? Infinity : gap;
    const allowed = tolerance * (Math.max(largestValue, smallestScale) + Math.abs(Number(x[i])));
    largestError = Math.max(largestError, error);
    if (!approximate || error === Infinity || error > allowed) wrong++;
  }
  return { largestError, largestValue, ...(wrong > 0 && { problem: `differs in ${wrong} of ${x.length} values` }) };
}
