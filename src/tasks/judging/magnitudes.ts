import type { Tensor } from "../../graph/tensor.js";

/** How large a tensor's finite elements are. Zeros do not count. */
export interface Magnitudes {
  readonly largest: number;
  /** The largest that is no marker: a huge value far above the rest, such as the -1e9 of a mask. */
  readonly largestOrdinary: number;
  /** A tenth of the elements are about this small, or smaller. */
  readonly low: number;
}

/** A marker is at least 2^10, and as many times larger than the next element down. */
const MARKER_BITS = 10;
/** Elements are counted by their binary exponent, from that of the smallest float64. */
const LOWEST_EXPONENT = -1074;
const EXPONENTS = 2099;

export function magnitudesOf(tensor: Tensor): Magnitudes {
  if (tensor.dtype === "string") return { largest: 0, largestOrdinary: 0, low: 0 };
  const counts = new Uint32Array(EXPONENTS);
  const peaks = new Float64Array(EXPONENTS);
  const values = tensor.numeric;
  let total = 0;
  for (let i = 0; i < values.length; i++) {
    const size = Math.abs(values[i]);
    if (!(size > 0 && size < Infinity)) continue;
    const bin = Math.floor(Math.log2(size)) - LOWEST_EXPONENT;
    counts[bin]++;
    peaks[bin] = Math.max(peaks[bin], size);
    total++;
  }

  const found = { largest: 0, largestOrdinary: 0, low: 0 };
  let counted = 0;
  let amongMarkers = false;
  for (let bin = 0; counted < total; bin++) {
    if (counts[bin] === 0) continue;
    const peak = peaks[bin];
    const isAboveGap = counted > 0 && peak > found.largest * 2 ** MARKER_BITS;
    amongMarkers ||= isAboveGap && peak >= 2 ** MARKER_BITS;
    if (counted < total / 10) found.low = peak;
    if (!amongMarkers) found.largestOrdinary = peak;
    found.largest = peak;
    counted += counts[bin];
  }
  return found;
}
