/** Functions that no core op computes. */
import type { DType } from "../../graph/dtype.js";
import type { Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { sineBySeries } from "./wave-series.js";

const LARGEST_FLOATS: Partial<Record<DType, number>> = {
  float16: 65504,
  bfloat16: 2 ** 128 - 2 ** 120,
  float32: 2 ** 128 - 2 ** 104,
};

/** Of a float dtype. */
export const largestFinite = (dtype: DType): number => LARGEST_FLOATS[dtype] ?? Number.MAX_VALUE;

/** Below this, five terms of a Taylor series are exact in the dtype; above it, the plain formula loses few digits. */
const seriesLimit = (x: Value) => (x.dtype === "float64" ? 1e-3 : 0.05);

/** c[0]·x + c[1]·x² + … */
export function powerSeries(b: Builder, x: Value, c: readonly number[]): Value {
  return c.reduceRight((rest, coefficient) => b.mul(b.add(rest, coefficient), x), b.scalar(0, x.dtype));
}

function nearZero(b: Builder, x: Value, series: readonly number[], plain: Value): Value {
  const sum = powerSeries(b, x, series);
  // NaN takes the series, since XNNPACK's exponential makes 0 of it.
  return b.select(b.greater(b.abs(x), seriesLimit(x)), plain, sum);
}

export const expm1 = (b: Builder, x: Value): Value =>
  nearZero(b, x, [1, 1 / 2, 1 / 6, 1 / 24, 1 / 120], b.sub(b.exp(x), 1));

export const log1p = (b: Builder, x: Value): Value =>
  nearZero(b, x, [1, -1 / 2, 1 / 3, -1 / 4, 1 / 5], b.log(b.add(x, 1)));

/** ζ(k) - 1, by its first terms and the Euler-Maclaurin formula for the rest. */
function zetaLessOne(k: number): number {
  const n = 200;
  let sum =
    n ** (1 - k) / (k - 1) + n ** -k / 2 + (k * n ** (-k - 1)) / 12 - (k * (k + 1) * (k + 2) * n ** (-k - 3)) / 720;
  for (let term = n - 1; term >= 2; term--) sum += term ** -k;
  return sum;
}

const EULER_GAMMA = 0.5772156649015329;

/** log Γ(x) from ½ to 2½. It is 0 at 1 and at 2, where only a Taylor series keeps its digits. */
function logGammaNearZeros(b: Builder, x: Value): Value {
  const nearOne = b.less(x, 1.5);
  const step = b.select(nearOne, b.sub(x, 1), b.sub(x, 2));
  const powers = indices(x.dtype === "float64" ? 25 : 11).map((i) => i + 2);
  const series = [1 - EULER_GAMMA, ...powers.map((k) => ((-1) ** k * zetaLessOne(k)) / k)];
  const nearTwo = powerSeries(b, step, series);
  return b.select(nearOne, b.sub(nearTwo, log1p(b, step)), nearTwo);
}

/** log Γ(x) from ½ on, by Stirling's series some steps further on: Γ(z) = Γ(z + 1) / z. */
function logGammaByStirling(b: Builder, x: Value): Value {
  let z = x;
  let skipped = b.scalar(0, x.dtype);
  for (let step = 0; step < (x.dtype === "float64" ? 16 : 3); step++) {
    skipped = b.add(skipped, b.log(z));
    z = b.add(z, 1);
  }
  const tail = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680].reduceRight(
    (rest, coefficient) => b.add(b.div(rest, b.mul(z, z)), coefficient),
    b.scalar(0, x.dtype),
  );
  const stirling = b.add(
    b.mul(b.sub(z, 0.5), b.sub(b.log(z), 1)),
    b.add(b.div(tail, z), (Math.log(2 * Math.PI) - 1) / 2),
  );
  return b.sub(stirling, skipped);
}

/** log|Γ(x)|, by reflection below one half. */
export function logGamma(b: Builder, given: Value): Value {
  const x = given.dtype === "float64" ? given : b.cast(given, "float32");
  const reflected = b.less(x, 0.5);
  const z = b.select(reflected, b.sub(1, x), x);
  const direct = b.select(b.less(z, 2.5), logGammaNearZeros(b, z), logGammaByStirling(b, z));
  const angle = b.mul(b.abs(b.sub(x, b.op("round", [x]))), Math.PI);
  const sine = x.dtype === "float64" ? b.op("sin", [angle]) : sineBySeries(b, angle);
  const finite = b.select(reflected, b.sub(b.sub(Math.log(Math.PI), b.log(sine)), direct), direct);
  // Every float this far below zero is whole, and so a pole.
  const isPole = b.or(b.less(x, -(2 ** 53)), b.equal(x, Infinity));
  return b.cast(b.select(isPole, Infinity, finite), given.dtype);
}
