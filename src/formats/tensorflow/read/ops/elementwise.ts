import { BYTES, isFloat } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { bitcast, selectRows, shift, sumAll } from "../../../../ops/recipes/arrays.js";
import { withSizes } from "../../../../ops/recipes/operands.js";
import { expm1, log1p, logGamma } from "../../../../ops/recipes/special.js";
import { alike, binary, type OpTable, type OpTranslator, unary } from "./table.js";

const SELU_ALPHA = 1.6732632423543772;
const SELU_SCALE = 1.0507009873554805;

const truncate = (b: Builder, x: Value) =>
  isFloat(x.dtype) ? b.select(b.less(x, 0), b.op("ceil", [x]), b.floor(x)) : x;

const zeroWhereZero = (b: Builder, tested: Value, result: Value) => b.select(b.equal(tested, 0), 0, result);

const equality =
  (op: "equal" | "not_equal"): OpTranslator =>
  ({ b, attrs }, x, y) => {
    // Without the error, shapes that do not broadcast give one boolean. Sizes that are dynamic are taken to broadcast.
    const clash = x.shape.some((size, axis) => {
      const other = y.shape[axis + y.rank - x.rank];
      return typeof size === "number" && typeof other === "number" && size !== other && size !== 1 && other !== 1;
    });
    const fails = attrs.bool("incompatible_shape_error", true);
    return clash && !fails ? b.scalar(op === "not_equal", "bool") : b.op(op, [x, y]);
  };

export const elementwiseOps: OpTable = {
  ...alike(
    ["StopGradient", "PreventGradient", "Snapshot", "DeepCopy", "CheckNumerics", "CheckNumericsV2"],
    (_, x) => x,
  ),
  EnsureShape: ({ b, attrs }, x) => withSizes(b, x, attrs.shape("shape") ?? x.shape),
  Cast({ b, attrs }, x) {
    const to = attrs.dtype("DstT");
    const narrows = isFloat(x.dtype) && isFloat(to) && x.dtype !== to && BYTES[to] <= BYTES[x.dtype];
    if (attrs.bool("Truncate", false) && narrows) refuse("Truncate is not supported between floats");
    return b.cast(x, to);
  },
  Bitcast: ({ b, attrs }, x) => bitcast(b, x, attrs.dtype("type")),
  ZerosLike: ({ b }, x) => b.full(x.shape, b.scalar(x.dtype === "string" ? "" : 0, x.dtype)),
  OnesLike: ({ b }, x) => b.full(x.shape, 1, x.dtype),

  Abs: unary("abs"),
  Neg: unary("neg"),
  Sign: unary("sign"),
  Ceil: unary("ceil"),
  Floor: unary("floor"),
  ...alike(["Round", "Rint"], ({ b }, x) => (isFloat(x.dtype) ? b.op("round", [x]) : x)),
  Sqrt: unary("sqrt"),
  Rsqrt: unary("rsqrt"),
  Square: ({ b }, x) => b.mul(x, x),
  ...alike(["Inv", "Reciprocal"], ({ b }, x) => b.div(1, x)),
  Exp: unary("exp"),
  Expm1: ({ b }, x) => expm1(b, x),
  Log: unary("log"),
  Log1p: ({ b }, x) => log1p(b, x),
  Lgamma: ({ b }, x) => logGamma(b, x),
  Erf: unary("erf"),
  Erfc: unary("erfc"),
  Sin: unary("sin"),
  Cos: unary("cos"),
  Tan: unary("tan"),
  Asin: unary("asin"),
  Acos: unary("acos"),
  Atan: unary("atan"),
  Sinh: unary("sinh"),
  Cosh: unary("cosh"),
  Tanh: unary("tanh"),
  Asinh: unary("asinh"),
  Acosh: unary("acosh"),
  Atanh: unary("atanh"),
  IsNan: unary("is_nan"),
  IsInf: unary("is_inf"),
  IsFinite: ({ b }, x) => b.less(b.abs(x), Infinity),
  LogicalNot: unary("not"),
  Invert: unary("bit_not"),

  Sigmoid: unary("sigmoid"),
  Relu: unary("relu"),
  Relu6: ({ b }, x) => (isFloat(x.dtype) ? b.clip(x, 0, 6) : b.min(b.relu(x), 6)),
  LeakyRelu: ({ b, attrs }, x) => b.op("leaky_relu", [x], { alpha: attrs.float("alpha", Math.fround(0.2)) }),
  Elu: ({ b }, x) => b.op("elu", [x], { alpha: 1 }),
  Selu: ({ b }, x) => b.mul(b.op("elu", [x], { alpha: SELU_ALPHA }), SELU_SCALE),
  Softplus: unary("softplus"),
  Softsign: ({ b }, x) => b.div(x, b.add(b.abs(x), 1)),
  // Models that explain themselves, as with saliency maps, serve gradients.
  SigmoidGrad: ({ b }, y, slope) => b.mul(b.mul(slope, y), b.sub(1, y)),
  TanhGrad: ({ b }, y, slope) => b.mul(slope, b.sub(1, b.mul(y, y))),
  ReluGrad: ({ b }, slope, x) => b.select(b.greater(x, 0), slope, 0),
  Relu6Grad: ({ b }, slope, x) => b.select(b.and(b.greater(x, 0), b.less(x, 6)), slope, 0),

  ...alike(["Add", "AddV2", "BiasAddV1"], ({ b }, x, y) =>
    x.dtype === "string" ? refuse("strings cannot be joined") : b.add(x, y),
  ),
  AddN: ({ b }, first, ...rest) => sumAll(b, [first, ...rest]),
  BiasAdd({ b, attrs }, x, bias) {
    ensure(bias.rank === 1, "the bias is no vector");
    const channelsFirst = attrs.choice("data_format", "NHWC", "NCHW") === "NCHW";
    return b.add(x, channelsFirst ? b.unsqueeze(bias, indices(x.rank - 1).slice(1)) : bias);
  },
  Sub: binary("sub"),
  Mul: binary("mul"),
  ...alike(["Div", "RealDiv"], binary("div")),
  TruncateDiv: ({ b }, x, y) => truncate(b, b.div(x, y)),
  FloorDiv: ({ b }, x, y) => b.floorDiv(x, y),
  FloorMod: binary("mod"),
  ...alike(["Mod", "TruncateMod"], binary("rem")),
  Pow: binary("pow"),
  Maximum: binary("max"),
  Minimum: binary("min"),
  Atan2: binary("atan2"),
  SquaredDifference: ({ b }, x, y) => b.mul(b.sub(x, y), b.sub(x, y)),
  ClipByValue: ({ b }, x, low, high) => b.max(b.min(x, high), low),
  DivNoNan: ({ b }, x, y) => zeroWhereZero(b, y, b.div(x, y)),
  MulNoNan: ({ b }, x, y) => zeroWhereZero(b, y, b.mul(x, y)),
  Xdivy: ({ b }, x, y) => zeroWhereZero(b, x, b.div(x, y)),
  Xlogy: ({ b }, x, y) => zeroWhereZero(b, x, b.mul(x, b.log(y))),
  Xlog1py: ({ b }, x, y) => zeroWhereZero(b, x, b.mul(x, log1p(b, y))),

  Equal: equality("equal"),
  NotEqual: equality("not_equal"),
  Less: binary("less"),
  LessEqual: binary("less_equal"),
  Greater: ({ b }, x, y) => b.less(y, x),
  GreaterEqual: ({ b }, x, y) => b.lessEqual(y, x),
  ApproximateEqual: ({ b, attrs }, x, y) => b.less(b.abs(b.sub(x, y)), attrs.float("tolerance", 1e-5)),
  LogicalAnd: binary("and"),
  LogicalOr: binary("or"),
  Select: ({ b }, condition, x, y) => selectRows(b, condition, x, y),
  SelectV2: ({ b }, condition, x, y) => b.select(condition, x, y),
  BitwiseAnd: binary("bit_and"),
  BitwiseOr: binary("bit_or"),
  BitwiseXor: binary("bit_xor"),
  LeftShift: ({ b }, x, count) => shift(b, "shift_left", x, count),
  RightShift: ({ b }, x, count) => shift(b, "shift_right", x, count),
};
