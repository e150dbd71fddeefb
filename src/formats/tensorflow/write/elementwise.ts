import { BYTES, type DType, FLOATS, INTEGERS, isFloat, isUnsigned, NUMBERS, SIGNED } from "../../../graph/dtype.js";
import { type Node, type OpName, splatOf } from "../../../graph/graph.js";
import { sameShape } from "../../../graph/shape.js";
import { direct } from "./entries.js";
import type { Entry, FunctionWriter, Table } from "./function-writer.js";
import type { Ref } from "./node-writer.js";
import type { Op } from "./signatures.js";

/** Kernels broadcast over at most this many axes. */
export const MAX_BROADCAST_RANK = 5;

const binary = <K extends OpName>(op: Op, dtypes?: readonly DType[]): Entry<K> => ({
  ...direct<K>(op, dtypes),
  maxRank: MAX_BROADCAST_RANK,
});

/** TensorFlow takes a count past the last bit for the last bit. */
function shift<K extends "shift_left" | "shift_right">(op: Op): Entry<K> {
  return {
    ...binary<K>(op, INTEGERS),
    when: (node) => !!node.inputs[1].constant?.numbers().every((n) => n < 8 * BYTES[node.inputs[1].dtype]),
  };
}

/**
 * TensorFlow's optimiser turns x / c into x · (1/c), which moves the ties of a `floor` or `round` that follows.
 * It cannot see into a variable. For a power of two, the two are the same. And it turns 1 / y into an op whose
 * vector code only estimates the last bit.
 */
function divide(w: FunctionWriter, { inputs: [x, y] }: Node<"div">): Ref {
  if (!isFloat(x.dtype)) return w.op("TruncateDiv", [x, y]);
  const exact = Number.isInteger(Math.log2(Math.abs(splatOf(y) ?? 0)));
  const dividend = x.constant && splatOf(x) === 1 ? w.weight(x.constant) : x;
  const divisor = y.constant && !exact ? w.weight(y.constant) : y;
  return w.op("RealDiv", [dividend, divisor]);
}

/**
 * The optimiser also turns a constant power into an op of its own. For ±½ that gives NaN at -∞, and for any it drops
 * the exponent's shape.
 */
function power(w: FunctionWriter, { inputs: [x, y], outputs: [result] }: Node<"pow">): Ref {
  const exponent = splatOf(y);
  const isHazard = exponent !== undefined && (Math.abs(exponent) === 0.5 || !sameShape(x.shape, result.shape));
  return w.op("Pow", [x, y.constant && isHazard ? w.weight(y.constant) : y]);
}

/** The optimiser turns 0 - y into a negation, which unsigned integers lack. */
function subtract(w: FunctionWriter, { inputs: [x, y] }: Node<"sub">): Ref {
  const isHazard = isUnsigned(x.dtype) && splatOf(x) === 0;
  return w.op("Sub", [x.constant && isHazard ? w.weight(x.constant) : x, y]);
}

const SIGNED_NUMBERS = [...FLOATS, ...SIGNED];

export const elementwiseOps: Table = {
  add: binary("AddV2", NUMBERS),
  sub: { dtypes: NUMBERS, maxRank: MAX_BROADCAST_RANK, write: subtract },
  mul: binary("Mul", NUMBERS),
  div: { maxRank: MAX_BROADCAST_RANK, write: divide },
  floor_div: binary("FloorDiv", INTEGERS),
  mod: binary("FloorMod", NUMBERS),
  rem: binary("TruncateMod", ["float32", "float64", "int32", "int64"]),
  // The kernel for integers fails on a negative exponent.
  pow: { dtypes: FLOATS, maxRank: MAX_BROADCAST_RANK, write: power },
  max: binary("Maximum", NUMBERS),
  min: binary("Minimum", NUMBERS),
  atan2: binary("Atan2", FLOATS),

  neg: direct("Neg", SIGNED_NUMBERS),
  abs: direct("Abs", SIGNED_NUMBERS),
  sign: direct("Sign", SIGNED_NUMBERS),
  floor: direct("Floor"),
  ceil: direct("Ceil"),
  round: direct("Round"),
  sqrt: direct("Sqrt"),
  rsqrt: direct("Rsqrt"),
  exp: direct("Exp"),
  log: direct("Log"),
  erf: direct("Erf"),
  erfc: direct("Erfc"),
  sin: direct("Sin"),
  cos: direct("Cos"),
  tan: direct("Tan"),
  asin: direct("Asin"),
  acos: direct("Acos"),
  atan: direct("Atan"),
  sinh: direct("Sinh"),
  cosh: direct("Cosh"),
  tanh: direct("Tanh"),
  asinh: direct("Asinh"),
  acosh: direct("Acosh"),
  atanh: direct("Atanh"),
  is_nan: direct("IsNan"),
  is_inf: direct("IsInf"),
  cast: { write: (w, { inputs: [x], attrs }) => w.cast(x, attrs.to) },

  equal: binary("Equal"),
  not_equal: binary("NotEqual"),
  less: binary("Less"),
  less_equal: binary("LessEqual"),
  not: direct("LogicalNot"),
  and: binary("LogicalAnd"),
  or: binary("LogicalOr"),
  xor: binary("NotEqual"),
  select: binary("SelectV2"),
  bit_not: direct("Invert"),
  bit_and: binary("BitwiseAnd"),
  bit_or: binary("BitwiseOr"),
  bit_xor: binary("BitwiseXor"),
  shift_left: shift("LeftShift"),
  shift_right: shift("RightShift"),

  sigmoid: direct("Sigmoid"),
  relu: direct("Relu"),
  clip: { ...direct("Relu6"), when: ({ attrs: { min, max } }) => min === 0 && max === 6 },
  // oneDNN computes max(x, alpha·x).
  leaky_relu: {
    ...direct("LeakyRelu", FLOATS, ({ alpha }) => ({ alpha: { float: alpha } })),
    when: ({ attrs }) => attrs.alpha <= 1,
  },
  elu: { ...direct("Elu"), when: ({ attrs }) => attrs.alpha === 1 },
  softplus: direct("Softplus"),
};
