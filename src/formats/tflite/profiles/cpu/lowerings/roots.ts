/**
 * XNNPACK's SQRT of ∞ and RSQRT of 0 are NaN, and both are wrong past 2¹²⁶. RSQRT serves in a normalisation: its ε keeps
 * it from 0, and a mean is below that bound unless it is infinite. Elsewhere:
 *
 *   rsqrt(x + ε)         →   rsqrt((x + ε) / 4) / 2
 *   rsqrt(x)             →   1/sqrt(x)
 *   sqrt(variance + ε)   →   1/rsqrt(variance + ε), and a division by that is a product with the rsqrt
 *   sqrt(x)              →   (sqrt(safe) + (x·t² - safe)) / t, with safe = min(x·t², 2¹²⁶), and t = ½ for a huge x, else 1
 */
import { type Call, producedBy, splatOf, type Value } from "../../../../../graph/graph.js";
import { isStatic } from "../../../../../graph/shape.js";
import { countOf } from "../../../../../graph/tensor.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import { liesWithin } from "../../../../../passes/lowerings/bounds.js";

const LARGEST_OPERAND = 2 ** 126;
/** No other float is within 1 of it, so a clipped difference from it is a step. */
const HUGE = 2 ** 100;
/** A mean of so many terms is at most `LARGEST_OPERAND`, unless their sum overflows. */
const FEWEST_TERMS = 4;
/** A quarter of it is still a normal float. */
const LEAST_EPSILON = 2 ** -124;
/** Far above the ε of any normalisation, and far below the constants of other formulas. */
const LARGEST_EPSILON = 0.01;

const constantsOf = (call: Call | undefined) => call?.inputs.flatMap((operand) => splatOf(operand) ?? []) ?? [];

function hasEpsilon(x: Value): boolean {
  const isEpsilon = (constant: number) => constant >= LEAST_EPSILON && constant <= LARGEST_EPSILON;
  return constantsOf(producedBy(x, "add", "max")).some(isEpsilon);
}

/** A mean over a dynamic size is a selection, which guards against a size of 0. */
function isMean(x: Value): boolean {
  const passed = producedBy(x, "reshape", "unsqueeze", "select");
  if (passed) return passed.inputs.some(isMean);
  const mean = producedBy(x, "reduce_mean");
  if (!mean) return false;
  const reduced = mean.attrs.axes.map((axis) => mean.inputs[0].shape[axis]);
  return !isStatic(reduced) || countOf(reduced) >= FEWEST_TERMS;
}

const isVariance = (x: Value) => hasEpsilon(x) && !!x.producer?.inputs.some(isMean);

function isQuartered(x: Value): boolean {
  const [whole, factor] = producedBy(x, "mul")?.inputs ?? [];
  return !!whole && splatOf(factor) === 0.25 && hasEpsilon(whole);
}

export const hasInverseRoot = (x: Value): boolean => isVariance(x) || isQuartered(x);

/** A variance is finite too in some models, but its inverse root is faster. */
export const hasPlainRoot = (x: Value): boolean => !isVariance(x) && liesWithin(x, -Infinity, LARGEST_OPERAND);

/** The inverse root, if the divisor is one over that. */
export function inverseOfDivisor({ inputs: [, divisor] }: Call): Value | undefined {
  const [one, inverse] = producedBy(divisor, "div")?.inputs ?? [];
  return one?.rank === 0 && splatOf(one) === 1 && producedBy(inverse, "rsqrt") ? inverse : undefined;
}

function rootOfAnySize(b: Builder, x: Value): Value {
  const factor = b.clip(b.sub(HUGE, x), 0.5, 1);
  const scaled = b.mul(b.mul(x, factor), factor);
  const safe = b.min(scaled, LARGEST_OPERAND);
  return b.div(b.add(b.sqrt(safe), b.sub(scaled, safe)), factor);
}

export const guardRoots: Lowering = (b, call, node) => {
  const [x] = call.inputs;
  if (x?.dtype !== "float32") return undefined;
  const inverse = call.op === "div" && inverseOfDivisor(call);
  if (inverse) return b.mul(x, inverse);
  if (call.op === "rsqrt" && hasEpsilon(x)) return b.mul(b.op("rsqrt", [b.mul(x, 0.25)]), 0.5);
  if (call.op !== "sqrt" || hasPlainRoot(node.inputs[0])) return undefined;
  return isVariance(x) ? b.div(1, b.op("rsqrt", [x])) : rootOfAnySize(b, x);
};
