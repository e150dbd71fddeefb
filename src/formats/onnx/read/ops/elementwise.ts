import { BYTES, type DType, isFloat, isInteger, isUnsigned } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import { splatOf, type Value } from "../../../../graph/graph.js";
import type { Builder, PlainOp } from "../../../../ops/builder/builder.js";
import { holdsExactly } from "../../../../ops/math.js";
import { bitcast } from "../../../../ops/recipes/arrays.js";
import { expm1, log1p } from "../../../../ops/recipes/special.js";
import type { OnnxNode, Translator, Translators } from "../node.js";

const unary =
  (op: PlainOp): Translator =>
  (b, node) =>
    b.op(op, [node.x]);

const binary =
  (op: PlainOp): Translator =>
  (b, node) =>
    b.op(op, node.inputs(2));

const variadic = (op: PlainOp) => (b: Builder, node: OnnxNode) => node.inputs().reduce((x, y) => b.op(op, [x, y]));

/** An operand with one element, which exporters often give the shape [1], as a scalar. */
export const scalarOf = (b: Builder, value: Value): Value => b.reshape(value, []);

/** The exponent may have any dtype. A float exponent of an integer base is applied in floats. */
function pow(b: Builder, node: OnnxNode): Value {
  const [x, y] = node.inputs(2);
  const whole = isFloat(x.dtype) || !isFloat(y.dtype) || Number.isInteger(splatOf(y));
  // A 16-bit float would round the exponent, and so lose the digits of a fraction, or whether an integer is odd.
  const isHalf = x.dtype === "float16" || x.dtype === "bfloat16";
  if (isHalf && !holdsExactly(y.dtype, x.dtype))
    return b.cast(b.pow(b.cast(x, "float32"), b.cast(y, "float32")), x.dtype);
  if (whole) return b.op("pow", [x, b.cast(y, x.dtype)]);
  return b.cast(b.op("pow", [b.cast(x, "float64"), b.cast(y, "float64")]), x.dtype);
}

function clip(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  if (node.opset < 11) return b.clip(x, node.float("min", -Infinity), node.float("max", Infinity));
  const [low, high] = [node.optional(1), node.optional(2)].map((bound) => bound && scalarOf(b, bound));
  const min = low ? splatOf(low) : -Infinity;
  const max = high ? splatOf(high) : Infinity;
  if (isFloat(x.dtype) && min !== undefined && max !== undefined && min <= max) return b.clip(x, min, max);
  const raised = low ? b.max(x, low) : x;
  return high ? b.min(raised, high) : raised;
}

function isInf(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const negative = node.flag("detect_negative", true);
  const positive = node.flag("detect_positive", true);
  if (negative && positive) return b.op("is_inf", [x]);
  return negative || positive ? b.equal(x, positive ? Infinity : -Infinity) : b.full(x.shape, 0, "bool");
}

function shrink(b: Builder, node: OnnxNode): Value {
  const x = isFloat(node.x.dtype) ? node.x : b.cast(node.x, "float32");
  const bias = node.float("bias", 0);
  const lambda = node.float("lambd", 0.5);
  const upper = b.select(b.greater(x, lambda), b.sub(x, bias), 0);
  return b.cast(b.select(b.less(x, -lambda), b.add(x, bias), upper), node.x.dtype);
}

function cast(b: Builder, node: OnnxNode, to: DType): Value {
  // Both concern only 8-bit floats, which are refused as a result type.
  node.ignore("saturate", "round_mode");
  if (to === "string" && isInteger(node.x.dtype)) return b.op("as_string", [node.x]);
  if (node.x.dtype !== to && (node.x.dtype === "string" || to === "string"))
    refuse("of the casts with strings, only that from integers is supported");
  return b.cast(node.x, to);
}

function dropout(b: Builder, node: OnnxNode): (Value | undefined)[] {
  node.ignore("ratio", "seed");
  const ratio = node.optional(1);
  const training = node.optional(2);
  if (training && splatOf(training) !== 0 && !(ratio && splatOf(ratio) === 0)) {
    refuse("training mode is not supported", "Export the model for inference");
  }
  return [node.x, node.wants(1) ? b.full(node.x.shape, 1, node.opset < 10 ? node.x.dtype : "bool") : undefined];
}

/** A negative count shifts everything out, as one that is too large does. */
function bitShift(b: Builder, node: OnnxNode): Value {
  const [x, count] = node.inputs(2);
  const op = node.choice("direction", "LEFT", "RIGHT") === "LEFT" ? "shift_left" : "shift_right";
  return b.op(op, [x, isUnsigned(x.dtype) ? count : b.select(b.less(count, 0), 8 * BYTES[x.dtype], count)]);
}

const gelu = (b: Builder, node: OnnxNode) =>
  b.op("gelu", [node.x], { approximate: node.choice("approximate", "none", "tanh") === "tanh" });

export const swish = (b: Builder, x: Value, alpha: number): Value => b.mul(x, b.sigmoid(b.mul(x, alpha)));

export const elementwiseOps: Translators = {
  Abs: unary("abs"),
  Acos: unary("acos"),
  Acosh: unary("acosh"),
  Asin: unary("asin"),
  Asinh: unary("asinh"),
  Atan: unary("atan"),
  Atanh: unary("atanh"),
  BitwiseNot: unary("bit_not"),
  Ceil: unary("ceil"),
  Cos: unary("cos"),
  Cosh: unary("cosh"),
  Erf: unary("erf"),
  Exp: unary("exp"),
  Floor: unary("floor"),
  HardSwish: unary("hard_swish"),
  IsNaN: unary("is_nan"),
  Log: unary("log"),
  Neg: unary("neg"),
  Not: unary("not"),
  Relu: unary("relu"),
  Round: unary("round"),
  Sigmoid: unary("sigmoid"),
  Sign: unary("sign"),
  Sin: unary("sin"),
  Sinh: unary("sinh"),
  Softplus: unary("softplus"),
  Sqrt: unary("sqrt"),
  Tan: unary("tan"),
  Tanh: unary("tanh"),
  IsInf: isInf,
  Expm1: (b, { x }) => expm1(b, x),
  Log1p: (b, { x }) => log1p(b, x),
  Reciprocal: (b, { x }) => b.div(1, x),

  Add: binary("add"),
  And: binary("and"),
  BitwiseAnd: binary("bit_and"),
  BitwiseOr: binary("bit_or"),
  BitwiseXor: binary("bit_xor"),
  Div: binary("div"),
  Equal: binary("equal"),
  Less: binary("less"),
  LessOrEqual: binary("less_equal"),
  Mul: binary("mul"),
  Or: binary("or"),
  Sub: binary("sub"),
  Xor: binary("xor"),
  Greater: (b, node) => b.less(node.input(1), node.x),
  GreaterOrEqual: (b, node) => b.lessEqual(node.input(1), node.x),
  BitShift: bitShift,
  Mod: (b, node) => b.op(node.flag("fmod") ? "rem" : "mod", node.inputs(2)),
  Pow: pow,

  Max: variadic("max"),
  Min: variadic("min"),
  Sum: variadic("add"),
  Mean: (b, node) => b.div(variadic("add")(b, node), node.inputCount),
  Where: (b, node) => b.op("select", node.inputs(3)),

  BitCast: (b, node) => bitcast(b, node.x, node.dtype("to")),
  Cast: (b, node) => cast(b, node, node.dtype("to")),
  CastLike: (b, node) => cast(b, node, node.input(1).dtype),
  Clip: clip,
  Dropout: dropout,
  Shrink: shrink,
  Celu(b, node) {
    const alpha = node.float("alpha", 1);
    ensure(alpha !== 0, "alpha is 0");
    return b.add(b.relu(node.x), b.min(b.mul(expm1(b, b.div(node.x, alpha)), alpha), 0));
  },
  Elu: (b, node) => b.op("elu", [node.x], { alpha: node.float("alpha", 1) }),
  GeGLU: (b, node) => b.mul(gelu(b, node), node.input(1)),
  Gelu: gelu,
  HardSigmoid: (b, node) =>
    b.op("hard_sigmoid", [node.x], { alpha: node.float("alpha", 0.2), beta: node.float("beta", 0.5) }),
  LeakyRelu: (b, node) => b.op("leaky_relu", [node.x], { alpha: node.float("alpha", 0.01) }),
  Mish: (b, { x }) => b.mul(x, b.tanh(b.op("softplus", [x]))),
  PRelu(b, node) {
    const [x, slope] = node.inputs(2);
    return isFloat(x.dtype) ? b.op("prelu", [x, slope]) : b.select(b.less(x, 0), b.mul(x, slope), x);
  },
  Selu: (b, node) =>
    b.mul(b.op("elu", [node.x], { alpha: node.float("alpha", 1.6732632) }), node.float("gamma", 1.050701)),
  Softsign: (b, { x }) => b.div(x, b.add(b.abs(x), 1)),
  SwiGLU: (b, node) => b.mul(swish(b, node.x, node.float("alpha", 1)), node.input(1)),
  Swish: (b, node) => swish(b, node.x, node.float("alpha", 1)),
  ThresholdedRelu: (b, node) => b.select(b.greater(node.x, node.float("alpha", 1)), node.x, 0),
};
