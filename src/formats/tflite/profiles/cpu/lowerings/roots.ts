/**
 * XNNPACK's SQRT of ∞ and RSQRT of 0 are NaN, and both are wrong past 2¹²⁶. RSQRT serves in a normalisation: its ε keeps
 * it from 0, and a mean is below that bound unless it is infinite. Elsewhere:
 *
 *   rsqrt(x + ε)         →   rsqrt((x + ε) / 4) / 2
 *   rsqrt(x)             →   1/sqrt(x)
 *   sqrt(variance + ε)   →   1/rsqrt(variance + ε), and a division by that is a product with the rsqrt
 *   sqrt(x)              →   sqrt(finite) + (x - finite), with finite = min(x, the largest float)
 */
import { type Call, producedBy, splatOf, type Value } from "../../../../../graph/graph.js";
import { largestFinite } from "../../../../../ops/recipes/special.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import { liesWithin } from "../../../../../passes/lowerings/bounds.js";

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
  return passed ? passed.inputs.some(isMean) : producedBy(x, "reduce_mean") !== undefined;
}

const isVariance = (x: Value) => hasEpsilon(x) && !!x.producer?.inputs.some(isMean);

function isQuartered(x: Value): boolean {
  const [whole, factor] = producedBy(x, "mul")?.inputs ?? [];
  return !!whole && splatOf(factor) === 0.25 && hasEpsilon(whole);
}

export const hasInverseRoot = (x: Value): boolean => isVariance(x) || isQuartered(x);

/** A variance is finite too in some models, but its inverse root is faster. */
export const hasPlainRoot = (x: Value): boolean => !isVariance(x) && liesWithin(x, -Infinity, largestFinite(x.dtype));

/** The inverse root, if the divisor is one over that. */
export function inverseOfDivisor({ inputs: [, divisor] }: Call): Value | undefined {
  const [one, inverse] = producedBy(divisor, "div")?.inputs ?? [];
  return one?.rank === 0 && splatOf(one) === 1 && producedBy(inverse, "rsqrt") ? inverse : undefined;
}

export const guardRoots: Lowering = (b, call, node) => {
  const [x] = call.inputs;
  if (x?.dtype !== "float32") return undefined;
  const inverse = call.op === "div" && inverseOfDivisor(call);
  if (inverse) return b.mul(x, inverse);
  if (call.op === "rsqrt" && hasEpsilon(x)) return b.mul(b.op("rsqrt", [b.mul(x, 0.25)]), 0.5);
  if (call.op !== "sqrt" || hasPlainRoot(node.inputs[0])) return undefined;
  if (isVariance(x)) return b.div(1, b.op("rsqrt", [x]));
  const finite = b.min(x, largestFinite(x.dtype));
  return b.add(b.sqrt(finite), b.sub(x, finite));
};
