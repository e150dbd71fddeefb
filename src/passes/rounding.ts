/**
 * The bounds within which a rewrite may reorder float arithmetic.
 *
 * Within them, a result moves by a few roundings of the largest term that makes it up, as it does between two runtimes.
 * They rest on constants alone, since inputs are not known. So where the source itself overflows on the way to a
 * result that would fit, the rewritten model may give that result.
 */
import { BYTES, type DType, isFloat } from "../graph/dtype.js";
import type { Value } from "../graph/graph.js";
import type { Tensor } from "../graph/tensor.js";

const isHalf = (dtype: DType) => BYTES[dtype] === 2;

/**
 * Whether a constant is that of a formula, as nearly as an exporter would write it: to one part in a million, which is
 * eight roundings of float32, and to eight roundings for float64.
 */
export function isNear(found: number, wanted: number, dtype: DType): boolean {
  const tolerance = dtype === "float64" ? 8 * Number.EPSILON : 1e-6;
  return Math.abs(found - wanted) <= tolerance * Math.abs(wanted);
}

/** Whether a magnitude lies within 2^±exponent. Zero, infinity and NaN do not. */
const isWithin = (magnitude: number, exponent: number) => magnitude >= 2 ** -exponent && magnitude <= 2 ** exponent;

/** Whether a factor takes up at most a quarter of the dtype's exponents, and so may be applied earlier or later. */
export const isModerateFactor = (factor: number, dtype: DType): boolean =>
  isWithin(Math.abs(factor), dtype === "float16" ? 4 : 32);

/** Whether a shift, in units of an activation's range, costs at most 3 bits of its result, and none of 16-bit floats. */
export const isSmallShift = (shift: number, dtype: DType): boolean => Math.abs(shift) <= (isHalf(dtype) ? 1 : 8);

interface Magnitudes {
  /** NaN if any element is. */
  readonly largest: number;
  readonly sumOfSquares: number;
  /** Each element is a whole number of 256ths, as in a kernel that counts or blurs, and as no trained weights are. */
  readonly allRound: boolean;
}

/** Many products may share their weights, which are read only once. */
const measured = new WeakMap<Tensor, Magnitudes>();

function magnitudesOf(tensor: Tensor): Magnitudes {
  const known = measured.get(tensor);
  if (known) return known;
  const elements = tensor.transient().numeric;
  let largest = 0;
  let sumOfSquares = 0;
  let allRound = true;
  for (let i = 0; i < elements.length; i++) {
    const size = Math.abs(elements[i]);
    if (size > largest) largest = size;
    sumOfSquares += size * size;
    allRound &&= Number.isInteger(256 * size);
  }
  const magnitudes = { largest: Number.isNaN(sumOfSquares) ? Number.NaN : largest, sumOfSquares, allRound };
  measured.set(tensor, magnitudes);
  return magnitudes;
}

export const isFiniteThroughout = (tensor: Tensor): boolean => Number.isFinite(magnitudesOf(tensor).largest);

/** The weights of a convolution or a matrix product, and the number of channels that it gives. */
export interface Weighing {
  readonly weights: Value;
  readonly channels: number;
}

/** The size of a product's results when its inputs are of size 1. Weights that are computed count as giving 1. */
function typicalResult({ weights, channels }: Weighing): number {
  return weights.constant ? Math.sqrt(magnitudesOf(weights.constant).sumOfSquares / channels) : 1;
}

/** How many times larger than a result the terms may be that it is summed from: 8 bits of float32's 24. */
const HEADROOM = 2 ** 8;

/** The same for a bias past that, which a model may add in order to round. */
const LARGE_BIAS_HEADROOM = 4;

/**
 * Whether a bias may be summed in any order with a product's terms, as kernels do that start from it. A larger one
 * would round each term as it is added, which shows once the bias is taken away again. An infinite one absorbs all.
 */
export function isModestBias(bias: ArrayLike<number>, product?: Weighing): boolean {
  if (product && !isFloat(product.weights.dtype)) return true;
  let largest = 0;
  for (let i = 0; i < bias.length; i++) if (Number.isFinite(bias[i])) largest = Math.max(largest, Math.abs(bias[i]));
  return largest <= HEADROOM || (!!product && largest <= LARGE_BIAS_HEADROOM * typicalResult(product));
}

/**
 * Whether (product + bias) + shift may be product + (bias + shift). Both are modest, and where they cancel, what the
 * source rounds off by adding the bias is small beside the product, and beside 1. `shifts` has one number for each channel.
 */
export function mayJoinShifts(bias: Tensor, shifts: readonly number[], product: Weighing): boolean {
  const biases = bias.transient().numeric;
  if (!isModestBias(biases, product) || !isModestBias(shifts, product)) return false;
  const headroom = isHalf(bias.dtype) ? 4 : HEADROOM;
  const highest = bias.dtype === "float16" ? 2 ** 15 : 2 ** 127;
  const joins = (own: number, shift: number) => {
    const sum = Math.abs(own + shift);
    if (Number.isFinite(sum) && sum > highest) return false;
    const cancels = Math.abs(own) > headroom * sum;
    return !cancels || Math.abs(own) <= headroom * Math.min(typicalResult(product), 1);
  };
  const perChannel = bias.shape.at(-1) === shifts.length;
  for (let i = 0; i < biases.length; i++) {
    const met = perChannel ? [shifts[i % shifts.length]] : shifts;
    if (!met.every((shift) => joins(biases[i], shift))) return false;
  }
  return true;
}

/** Numbers 2^26 times smaller than the largest, which are lost in any sum with it, are still normal in float32. */
const SAFE_EXPONENT = 100;

const isPowerOfTwo = (factor: number) => factor === 0 || Number.isInteger(Math.log2(Math.abs(factor)));

/**
 * Whether (x·weights + biases)·factors may be x·(weights·factors) + biases·factors.
 * - The largest factor, and its product with the largest weight, lie within 2^±100. float16 has no such room.
 * - The biases are modest and do not overflow. A large one may cancel the product exactly, and would not once scaled.
 * - Weights that are all round numbers stay exact, since a count or an index may be computed with them.
 */
export function mayScaleWeights(factors: readonly number[], product: Weighing, biases: readonly Tensor[]): boolean {
  const { constant: weights, dtype } = product.weights;
  if (!weights || dtype === "float16") return false;
  const factor = factors.reduce((most, each) => Math.max(most, Math.abs(each)), 0);
  if (factor !== 0 && !isWithin(factor, SAFE_EXPONENT)) return false;
  const { largest, allRound } = magnitudesOf(weights);
  const vanishes = largest * factor === 0;
  if (!vanishes && !isWithin(largest * factor, SAFE_EXPONENT)) return false;
  if (!vanishes && allRound && !factors.every(isPowerOfTwo)) return false;
  const scalesSafely = (bias: Tensor) =>
    magnitudesOf(bias).largest * factor <= 2 ** SAFE_EXPONENT && isModestBias(bias.transient().numeric, product);
  return biases.every(scalesSafely);
}
