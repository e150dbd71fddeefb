/** The rewrites of Grappler, TensorFlow's optimiser, that change results. Most are named as in its source. */
import { BYTES, isFloat } from "../../../graph/dtype.js";
import { type OpName, producedBy, splatOf } from "../../../graph/graph.js";
import { sameShape } from "../../../graph/shape.js";
import { type FenceRule, isExtremeFactor, madeBy, scaleIntoConv } from "../../fences.js";

/** not(x < y) → x ≥ y, which is false for NaN. */
const removeLogicalNot: FenceRule = ({ op, inputs }) => {
  const comparison = op === "not" && producedBy(inputs[0], "less", "less_equal");
  return comparison && isFloat(comparison.inputs[0].dtype) ? inputs : [];
};

/**
 * (x + y) + z → a sum in an order of its own, which loses z where x and y cancel. In a branch or a loop, (x + k) + x
 * even gives an empty tensor, for integers too.
 */
const addOpsRewrite: FenceRule = ({ op, inputs }) => (op === "add" ? madeBy(inputs, "add") : []);

/** x - (-y) → x + y, which is exact, but makes a sum that is then reordered. */
const removeNegation: FenceRule = ({ op, inputs }) => (op === "sub" ? madeBy(inputs.slice(1), "neg") : []);

/**
 * (x - y) + c → x - (y - c), and (x + c) - c → x. Any term may be c, since Grappler makes constants of computed values too,
 * such as z⁰. A bias counts as an addition only beside a plain constant, so that a layer still fuses with its shortcut.
 */
const pushDownTerm: FenceRule = ({ op, inputs }) => {
  if ((op !== "add" && op !== "sub") || !isFloat(inputs[0].dtype)) return [];
  const biased = inputs.filter((x) => producedBy(x, "linear", "conv", "conv_transpose")?.inputs.length === 3);
  return [...madeBy(inputs, "add", "sub"), ...(inputs.some((x) => x.constant) ? biased : [])];
};

/**
 * (x · y) · z → x · (y · z), to bring constants or small operands together, and likewise with quotients. That moves the
 * last bit, and the point at which a product overflows.
 */
const regroupFactors: FenceRule = ({ op, inputs, outputs: [y] }, { isOnEdge }) => {
  if ((op !== "mul" && op !== "div") || !isFloat(y.dtype)) return [];
  return inputs.filter((x) => {
    const inner = producedBy(x, "mul", "div");
    if (!inner) return false;
    const factors = [...inner.inputs, ...inputs.filter((other) => other !== x)];
    const smallVariables = factors.filter((factor) => !factor.constant && !sameShape(factor.shape, y.shape));
    const constants = factors.filter((factor) => factor.constant);
    const isHalf = BYTES[y.dtype] === 2;
    const regroups = constants.length > 1 || smallVariables.length > 1;
    return regroups || isOnEdge(y) || isHalf || constants.some(isExtremeFactor);
  });
};

/** conv(x · c, w) → conv(x, w · c). */
const foldMultiplyIntoConv: FenceRule = ({ op, inputs: [x], outputs: [y] }, { isOnEdge }) => {
  const factor = op === "conv" ? producedBy(x, "mul")?.inputs.find(({ constant }) => constant?.size === 1) : undefined;
  return factor && (isOnEdge(y) || isExtremeFactor(factor)) ? [x] : [];
};

/** x / √y → x · rsqrt(y), which is not 1 for x = √y. */
const sqrtDivToRsqrtMul: FenceRule = ({ op, inputs, outputs: [y] }, { isOnEdge }) =>
  op === "div" && isOnEdge(y) ? madeBy(inputs.slice(1), "sqrt") : [];

/** The monotonic functions that give NaN for some numbers, and then the others. */
const PARTIAL: readonly OpName[] = ["sqrt", "rsqrt", "log", "asin", "acos", "acosh", "atanh"];
const MONOTONIC: readonly OpName[] = [
  ...PARTIAL,
  ...(["neg", "sign", "floor", "ceil", "exp", "erf", "atan", "sinh", "asinh"] as const),
  ...(["tanh", "sigmoid", "relu", "clip", "elu", "softplus"] as const),
];

/** arg_max(f(x)) → arg_max(x), which breaks f's ties. max(f(x)) → f(max(x)), which is wrong for NaN and for no elements. */
const maxOrMinOfMonotonic: FenceRule = ({ op, inputs }) => {
  if (op === "max_pool") return madeBy(inputs, ...PARTIAL);
  const findsExtreme = op === "arg_max" || op === "arg_min" || op === "reduce_max" || op === "reduce_min";
  return findsExtreme ? madeBy(inputs, ...MONOTONIC) : [];
};

/** log(1 + x) → log1p(x). That is more exact, which upsets formulas that correct for the rounding of 1 + x. */
const convertLog1p: FenceRule = ({ op, inputs }) => {
  if (op !== "log") return [];
  return producedBy(inputs[0], "add")?.inputs.some((term) => splatOf(term) === 1) ? inputs : [];
};

/** exp(x) - 1 → expm1(x), likewise. */
const convertExpm1: FenceRule = ({ op, inputs }) =>
  op === "sub" && splatOf(inputs[1]) === 1 ? madeBy(inputs.slice(0, 1), "exp") : [];

/** log(softmax(x)) → log_softmax(x), which never reaches -∞. */
const convertLogSoftmax: FenceRule = ({ op, inputs }) => (op === "log" ? madeBy(inputs, "softmax") : []);

export const grapplerFences: readonly FenceRule[] = [
  removeLogicalNot,
  addOpsRewrite,
  removeNegation,
  pushDownTerm,
  regroupFactors,
  scaleIntoConv,
  foldMultiplyIntoConv,
  sqrtDivToRsqrtMul,
  maxOrMinOfMonotonic,
  convertLog1p,
  convertExpm1,
  convertLogSoftmax,
];
