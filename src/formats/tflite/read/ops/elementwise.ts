import { isFloat } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { Builder, PlainOp } from "../../../../ops/builder/builder.js";
import { bitcast, selectRows, shift, sumAll } from "../../../../ops/recipes/arrays.js";
import { fakeQuantize, shiftedLevels } from "../../../../ops/recipes/fake-quantization.js";
import { bucketize } from "../../../../ops/recipes/tables.js";
import type { Activation } from "../../schema/options.js";
import { allInputs, type Translator, type Translators } from "./table.js";

const clamp = (b: Builder, x: Value, low: number, high: number) =>
  isFloat(x.dtype) ? b.clip(x, low, high) : b.min(b.max(x, low), high);

/** The activations that an op can have fused to it. Only recurrent ops know more than these. */
export function activate(b: Builder, x: Value, activation: Activation | "UNKNOWN"): Value {
  if (activation === "NONE") return x;
  if (activation === "RELU") return b.relu(x);
  if (activation === "RELU6") return clamp(b, x, 0, 6);
  if (activation === "RELU_N1_TO_1") return clamp(b, x, -1, 1);
  return refuse(`the fused activation ${activation} is not supported`);
}

const unary =
  (op: PlainOp): Translator =>
  ({ b }, x) =>
    b.op(op, [x]);

const binary =
  (op: PlainOp): Translator =>
  ({ b }, x, y) =>
    b.op(op, [x, y]);

const fused =
  (op: PlainOp): Translator<"MUL"> =>
  ({ b, options }, x, y) =>
    activate(b, b.op(op, [x, y]), options.fusedActivationFunction);

/** LiteRT divides floats in double precision. Where float32 rounds up to a whole quotient, nearly all of `y` is left. */
function floorOfExactQuotient(b: Builder, x: Value, y: Value): Value {
  if (!isFloat(x.dtype)) return b.floorDiv(x, y);
  const quotient = b.div(x, y);
  const whole = b.floor(quotient);
  const roundedUp = b.and(b.equal(quotient, whole), b.greater(b.div(b.mod(x, y), y), 0.5));
  return b.select(roundedUp, b.sub(whole, 1), whole);
}

export const elementwiseOps: Translators = {
  CAST: (node, x) => node.b.cast(x, node.dtype()),
  BITCAST: (node, x) => bitcast(node.b, x, node.dtype()),
  // Operands are dequantised and made dense as they are read, and results quantised as they are stored.
  QUANTIZE: (_, x) => x,
  DEQUANTIZE: ({ b }, x) => b.cast(x, "float32"),
  DENSIFY: (_, x) => x,
  FAKE_QUANT({ b, options: { min, max, numBits, narrowRange } }, x) {
    ensure(numBits >= 2 && numBits <= 16, () => `${numBits} bits are asked for`);
    return fakeQuantize(b, x, [b.scalar(min, x.dtype), b.scalar(max, x.dtype)], shiftedLevels(numBits, narrowRange));
  },
  ZEROS_LIKE: ({ b }, x) => b.full(x.shape, 0, x.dtype),
  BUCKETIZE: ({ b, options }, x) => b.cast(bucketize(b, x, options.boundaries), "int32"),

  ABS: unary("abs"),
  NEG: unary("neg"),
  SIGN: unary("sign"),
  CEIL: unary("ceil"),
  FLOOR: unary("floor"),
  ROUND: unary("round"),
  SQRT: unary("sqrt"),
  RSQRT: unary("rsqrt"),
  SQUARE: ({ b }, x) => b.mul(x, x),
  EXP: unary("exp"),
  LOG: unary("log"),
  SIN: unary("sin"),
  COS: unary("cos"),
  LOGICAL_NOT: unary("not"),

  TANH: unary("tanh"),
  LOGISTIC: unary("sigmoid"),
  RELU: unary("relu"),
  RELU6: ({ b }, x) => clamp(b, x, 0, 6),
  RELU_N1_TO_1: ({ b }, x) => clamp(b, x, -1, 1),
  RELU_0_TO_1: ({ b }, x) => clamp(b, x, 0, 1),
  LEAKY_RELU: ({ b, options: { alpha } }, x) => b.op("leaky_relu", [x], { alpha }),
  PRELU: binary("prelu"),
  ELU: ({ b }, x) => b.op("elu", [x], { alpha: 1 }),
  HARD_SWISH: unary("hard_swish"),
  GELU: ({ b, options: { approximate } }, x) => b.op("gelu", [x], { approximate }),

  ADD: fused("add"),
  ADD_N: (node, first) => sumAll(node.b, [first, ...allInputs(node).slice(1)]),
  SUB: fused("sub"),
  MUL: fused("mul"),
  DIV: fused("div"),
  FLOOR_DIV: ({ b }, x, y) => floorOfExactQuotient(b, x, y),
  FLOOR_MOD: binary("mod"),
  POW: binary("pow"),
  MAXIMUM: binary("max"),
  MINIMUM: binary("min"),
  ATAN2: binary("atan2"),
  SQUARED_DIFFERENCE: ({ b }, x, y) => b.mul(b.sub(x, y), b.sub(x, y)),

  EQUAL: binary("equal"),
  NOT_EQUAL: binary("not_equal"),
  LESS: binary("less"),
  LESS_EQUAL: binary("less_equal"),
  GREATER: ({ b }, x, y) => b.less(y, x),
  GREATER_EQUAL: ({ b }, x, y) => b.lessEqual(y, x),
  LOGICAL_AND: binary("and"),
  LOGICAL_OR: binary("or"),
  SELECT: ({ b }, condition, x, y) => selectRows(b, condition, x, y),
  SELECT_V2: ({ b }, condition, x, y) => b.select(condition, x, y),
  BITWISE_XOR: binary("bit_xor"),
  RIGHT_SHIFT: ({ b }, x, count) => shift(b, "shift_right", x, count),
};
