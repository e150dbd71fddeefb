/**
 * XNNPACK's SQRT of ∞ and RSQRT of 0 are NaN. RSQRT serves in a normalisation, whose ε keeps it from 0. Elsewhere:
 *
 *   rsqrt(x)             →   1/sqrt(x)
 *   sqrt(variance + ε)   →   1/rsqrt(variance + ε)
 *   sqrt(x)              →   sqrt(finite) + (x - finite), with finite = min(x, the largest float)
 */
import { isFloat } from "../../../../../graph/dtype.js";
import { type Call, producedBy, splatOf, type Value } from "../../../../../graph/graph.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

const LARGEST_FLOAT = (2 - 2 ** -23) * 2 ** 127;
const LEAST_NORMAL_FLOAT = 2 ** -126;
/** Far above the ε of any normalisation, and far below the constants of other formulas. */
const LARGEST_EPSILON = 0.01;

const constantsOf = (call: Call | undefined) => call?.inputs.flatMap((operand) => splatOf(operand) ?? []) ?? [];

function isReduced(x: Value): boolean {
  const rescaled = producedBy(x, "mul", "div", "reshape", "unsqueeze");
  return rescaled ? isReduced(rescaled.inputs[0]) : producedBy(x, "reduce_mean", "reduce_sum") !== undefined;
}

export function hasEpsilon(x: Value): boolean {
  const isEpsilon = (constant: number) => constant >= LEAST_NORMAL_FLOAT && constant <= LARGEST_EPSILON;
  return constantsOf(producedBy(x, "add", "max")).some(isEpsilon);
}

const isVariance = (x: Value) => hasEpsilon(x) && !!x.producer?.inputs.some(isReduced);

export function isCapped(x: Value): boolean {
  const source = producedBy(x, "cast")?.inputs[0];
  if (source) return !isFloat(source.dtype);
  const clip = producedBy(x, "clip");
  return clip ? clip.attrs.max < Infinity : constantsOf(producedBy(x, "min")).some(Number.isFinite);
}

export const rootOfFinite: Lowering = (b, { op, inputs: [x] }, node) => {
  if (op !== "sqrt" || x.dtype !== "float32" || isCapped(node.inputs[0])) return undefined;
  if (isVariance(x)) return b.div(1, b.op("rsqrt", [x]));
  const finite = b.min(x, LARGEST_FLOAT);
  return b.add(b.sqrt(finite), b.sub(x, finite));
};
