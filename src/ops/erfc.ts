/** The complementary error function, 1 - erf(x), which keeps its digits where erf(x) rounds to 1. */
import type { NoAttributes, Value } from "../graph/graph.js";
import type { Builder } from "./builder/builder.js";
import type { Family } from "./definition.js";
import { floatFunction } from "./math.js";

declare module "../graph/graph.js" {
  interface OpAttributes extends Record<"erfc", NoAttributes> {}
}

// For z ≥ 0 and t = 2 / (2 + z), erfc(z) = t·exp(-z²)·P(2t - 1). These are Chebyshev fits of P, the constant term first.

/** Within 3e-8 of the value. */
// biome-ignore format: a table
const SINGLE = [
  0.510791353, 0.343580313, 0.139735946, 0.0182217491, -0.0107533109, -0.00324373307, 0.00153384704, 0.000431040022,
  -0.000304719086, -3.67643616e-5, 4.42884147e-5,
];

/** Within 7e-16 of the value. */
// biome-ignore format: a table
const DOUBLE = [
  0.5107913526210118, 0.34358034220690536, 0.13973604627794017, 0.018221115753413866, -0.010755330940551767,
  -0.0032395925326627493, 0.0015453059501721663, 0.00041864800911864327, -0.00033153596951670036, -1.7185510228970984e-5,
  7.223078005558086e-5, -1.7075587078862068e-5, -1.0830840140061017e-5, 8.064338825028904e-6, -6.061660648176088e-7,
  -1.8303070086835044e-6, 1.0753034265368385e-6, 1.0360790539807586e-8, -3.7262437397408343e-7, 1.5349222085928225e-7,
  6.651691098356388e-8, -5.297335962428669e-8, -5.021930669720097e-9, 6.86212563148957e-9,
];

function erfc(x: number): number {
  const t = 2 / (2 + Math.abs(x));
  const tail = t * Math.exp(-x * x) * DOUBLE.reduceRight((rest, c) => rest * (2 * t - 1) + c);
  return x < 0 ? 2 - tail : tail;
}

function erfcByFit(b: Builder, given: Value): Value {
  const isDouble = given.dtype === "float64";
  const x = isDouble ? given : b.cast(given, "float32");
  const t = b.div(2, b.add(b.abs(x), 2));
  const u = b.sub(b.add(t, t), 1);
  const fit = (isDouble ? DOUBLE : SINGLE)
    .map((c) => b.scalar(c, x.dtype))
    .reduceRight((rest, c) => b.add(b.mul(rest, u), c));
  const tail = b.mul(b.mul(t, fit), b.exp(b.neg(b.mul(x, x))));
  return b.cast(b.select(b.less(x, 0), b.sub(2, tail), tail), given.dtype);
}

export const erfcOps: Family<"erfc"> = { erfc: floatFunction(erfc, erfcByFit) };
