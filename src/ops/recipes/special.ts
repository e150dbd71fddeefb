/** Functions that no core op computes. */
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";

/** Below this, five terms of a Taylor series are exact in the dtype; above it, the plain formula loses few digits. */
const seriesLimit = (x: Value) => (x.dtype === "float64" ? 1e-3 : 0.05);

function nearZero(b: Builder, x: Value, series: readonly number[], plain: Value): Value {
  const sum = series.reduceRight((rest, coefficient) => b.mul(b.add(rest, coefficient), x), b.scalar(0, x.dtype));
  return b.select(b.less(b.abs(x), seriesLimit(x)), sum, plain);
}

export const expm1 = (b: Builder, x: Value): Value =>
  nearZero(b, x, [1, 1 / 2, 1 / 6, 1 / 24, 1 / 120], b.sub(b.exp(x), 1));

export const log1p = (b: Builder, x: Value): Value =>
  nearZero(b, x, [1, -1 / 2, 1 / 3, -1 / 4, 1 / 5], b.log(b.add(x, 1)));

/** log|Γ(x)|, by Stirling's series some steps further on, and by reflection below one half. */
export function logGamma(b: Builder, x: Value): Value {
  const reflected = b.less(x, 0.5);
  let z = b.select(reflected, b.sub(1, x), x);
  let skipped = b.scalar(0, x.dtype);
  // Γ(z) = Γ(z + 1) / z
  for (let step = 0; step < (x.dtype === "float64" ? 16 : 3); step++)
    [skipped, z] = [b.add(skipped, b.log(z)), b.add(z, 1)];
  const tail = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680].reduceRight(
    (rest, coefficient) => b.add(b.div(rest, b.mul(z, z)), coefficient),
    b.scalar(0, x.dtype),
  );
  const stirling = b.add(
    b.mul(b.sub(z, 0.5), b.sub(b.log(z), 1)),
    b.add(b.div(tail, z), (Math.log(2 * Math.PI) - 1) / 2),
  );
  const direct = b.sub(stirling, skipped);
  const sine = b.op("sin", [b.mul(b.abs(b.sub(x, b.op("round", [x]))), Math.PI)]);
  return b.select(reflected, b.sub(b.sub(Math.log(Math.PI), b.log(sine)), direct), direct);
}
