/** How the channels that a layer takes vary together, in the form that rounding its weights needs. */

/** Channels are taken in blocks of this many, which keeps the work linear in the size of a layer. */
const BLOCK = 128;

/** The share of the mean variance that each channel gets on top of its own, since the samples show only some directions. */
const DAMPING = 0.05;

/** A square matrix, row by row. Entry (i, j), for j > i, is how much of channel i's error channel j can make up for. */
export interface Block {
  readonly size: number;
  readonly shares: Float64Array;
}

export function blockSizes(channels: number): number[] {
  const count = Math.ceil(channels / BLOCK);
  return Array.from({ length: count }, (_, i) => Math.min(BLOCK, channels - i * BLOCK));
}

/** `moments` are the figures of `momentsTap`. */
export function blocksFrom(moments: Float64Array, channels: number): Block[] {
  const [count] = moments;
  let first = 1;
  let at = 1 + channels;
  return blockSizes(channels).map((size) => {
    const mean = (i: number) => moments[first + i] / count;
    const covariance = Float64Array.from(
      { length: size * size },
      (_, k) => moments[at + k] / count - mean(Math.floor(k / size)) * mean(k % size),
    );
    first += size;
    at += size * size;
    return { size, shares: sharesOf(covariance, size) };
  });
}

/**
 * Row i holds the coefficients that best predict channel i from the later channels. They come from factoring the
 * covariance as U·D·Uᵀ, with U upper triangular and ones on its diagonal: they are the rows of 1 - U⁻¹.
 */
function sharesOf(covariance: Float64Array, n: number): Float64Array {
  const shares = new Float64Array(n * n);
  let trace = 0;
  for (let i = 0; i < n; i++) trace += covariance[i * n + i];
  for (let i = 0; i < n; i++) covariance[i * n + i] += (DAMPING * trace) / n;

  // U takes the place of the upper triangle, from the last column to the first.
  const u = covariance;
  for (let j = n - 1; j >= 0; j--) {
    const pivot = u[j * n + j];
    // Channels that never vary, or whose variance is lost in rounding, tell nothing.
    if (!(pivot > 0 && pivot < Infinity)) return shares;
    for (let i = 0; i < j; i++) {
      const factor = u[i * n + j] / pivot;
      for (let k = i; k < j; k++) u[i * n + k] -= factor * u[k * n + j];
      u[i * n + j] = factor;
    }
  }
  for (let i = n - 1; i >= 0; i--) {
    for (let k = i + 1; k < n; k++) {
      const factor = u[i * n + k];
      shares[i * n + k] += factor;
      for (let j = k + 1; j < n; j++) shares[i * n + j] -= factor * shares[k * n + j];
    }
  }
  return shares;
}
