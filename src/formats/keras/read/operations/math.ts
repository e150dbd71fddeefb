import { isFloat } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, resolveAxes, resolveAxis } from "../../../../graph/shape.js";
import type { Builder, PlainOp } from "../../../../ops/builder/builder.js";
import { transposeMatrices } from "../../../../ops/products.js";
import { extremePosition, topK, where } from "../../../../ops/recipes/arrays.js";
import { einsum } from "../../../../ops/recipes/einsum.js";
import { expm1, log1p } from "../../../../ops/recipes/special.js";
import { logSumExp } from "../../../../ops/recipes/statistics.js";
import type { ReduceKind } from "../../../../ops/reductions.js";
import { perChannel } from "../../../../ops/windows.js";
import { type Call, widened } from "../call.js";
import { ACTIVATIONS, type Formula } from "../layers/activations.js";
import { variance } from "../layers/normalization.js";
import { type Operation, operation } from "./table.js";

const real = (b: Builder, x: Value) => (isFloat(x.dtype) ? x : b.cast(x, "float32"));

const formula = (names: string, f: Formula) =>
  operation(names, "x", (call) => f(call.b, real(call.b, call.operand("x")), call));

const unary = (names: string, op: PlainOp) => formula(names, (b, x) => b.op(op, [x]));

/** Of integers too. */
const exact = (names: string, f: (b: Builder, x: Value) => Value) =>
  operation(names, "x", (call) => f(call.b, call.operand("x")));

const binary = (names: string, f: PlainOp | ((b: Builder, x: Value, y: Value) => Value)) =>
  operation(names, "x y", (call) => {
    const [x, y] = call.operands("x", "y");
    return typeof f === "string" ? call.b.op(f, [x, y]) : f(call.b, x, y);
  });

const logical = (names: string, op: PlainOp) =>
  operation(names, "x y", (call) => call.b.op(op, [call.operand("x", "bool"), call.operand("y", "bool")]));

const square = (b: Builder, x: Value) => b.mul(x, x);

/** Without an axis, all are reduced. */
function reducing(
  names: string,
  f: (b: Builder, x: Value, axes: number[], keep: boolean, call: Call) => Value,
): Operation {
  return operation(names, "x axis", (call) => {
    const x = call.operand("x");
    const axes = resolveAxes(call.ints("axis", indices(x.rank)), x.rank);
    return f(call.b, x, axes, call.flag(call.spelling("keepdims", "keep_dims")), call);
  });
}

const reduction = (names: string, kind: ReduceKind) =>
  reducing(names, (b, x, axes, keep, { version }) => {
    if (kind === "any" || kind === "all") return b.reduce(kind, b.cast(x, "bool"), axes, keep);
    const counted = x.dtype === "bool" ? b.cast(x, "int32") : x;
    return b.reduce(kind, kind === "mean" && version.atLeast(3) ? real(b, x) : counted, axes, keep);
  });

/** Without an axis, Keras 3 flattens, and TensorFlow takes the first. */
function alongAxis(call: Call): [Value, number] {
  const given = call.operand("x");
  const x = call.has("axis") || !call.version.atLeast(3) ? given : call.b.reshape(given, [-1]);
  return [x, resolveAxis(call.int("axis", 0), x.rank)];
}

const position = (names: string, op: "arg_max" | "arg_min") =>
  operation(names, "x", (call) => {
    const [x, axis] = alongAxis(call);
    const found = extremePosition(
      call.b,
      op,
      x,
      axis,
      call.dtype("output_type", call.version.atLeast(3) ? "int32" : "int64"),
    );
    if (call.flag("keepdims") && !call.has("axis")) refuse("keepdims needs an axis");
    return call.flag("keepdims") ? call.b.unsqueeze(found, [axis]) : found;
  });

function ensureEuclidean(call: Call, key: string): void {
  const order = call.get(key) ?? 2n;
  if (order !== "euclidean" && Number(order) !== 2) refuse("only the Euclidean norm is supported");
}

export const mathOperations: readonly Operation[] = [
  binary("Add tf.__operators__.add tf.math.add", "add"),
  binary("Subtract tf.math.subtract", "sub"),
  binary("Multiply tf.math.multiply", "mul"),
  operation("Divide TrueDivide tf.math.truediv tf.math.divide tf.realdiv", "x y", (call) => {
    const [x, y] = call.operands("x", "y");
    const inFloat64 = !call.version.atLeast(3) && (x.dtype === "int32" || x.dtype === "int64");
    const ofIntegers = inFloat64 ? "float64" : "float32";
    const dtype = isFloat(x.dtype) ? x.dtype : ofIntegers;
    return call.b.div(call.b.cast(x, dtype), call.b.cast(y, dtype));
  }),
  binary("DivideNoNan tf.math.divide_no_nan", (b, x, y) => b.select(b.equal(y, 0), 0, b.div(x, y))),
  binary("FloorDivide tf.floor_div tf.math.floordiv", (b, x, y) => b.floorDiv(x, y)),
  binary("Mod tf.math.floormod tf.math.mod", "mod"),
  binary("Power tf.math.pow", "pow"),
  binary("Maximum tf.math.maximum", "max"),
  binary("Minimum tf.math.minimum", "min"),
  binary("Arctan2 tf.math.atan2", "atan2"),
  binary("tf.math.squared_difference", (b, x, y) => square(b, b.sub(x, y))),
  binary("Equal tf.math.equal tf.__operators__.eq", "equal"),
  binary("NotEqual tf.math.not_equal tf.__operators__.ne", "not_equal"),
  binary("Less tf.math.less", "less"),
  binary("LessEqual tf.math.less_equal", "less_equal"),
  binary("Greater tf.math.greater", (b, x, y) => b.greater(x, y)),
  binary("GreaterEqual tf.math.greater_equal", (b, x, y) => b.greaterEqual(x, y)),
  logical("LogicalAnd tf.math.logical_and", "and"),
  logical("LogicalOr tf.math.logical_or", "or"),
  logical("LogicalXor tf.math.logical_xor", "xor"),
  exact("LogicalNot tf.math.logical_not", (b, x) => b.not(b.cast(x, "bool"))),
  exact("Abs Absolute tf.math.abs", (b, x) => b.abs(x)),
  exact("Negative tf.math.negative", (b, x) => b.neg(x)),
  exact("Sign tf.math.sign", (b, x) => b.op("sign", [x])),
  exact("Square tf.math.square", square),
  ...(["exp", "log", "sqrt", "rsqrt", "erf", "floor", "ceil", "sin", "cos", "tan", "sinh", "cosh"] as const).map(
    (op) => {
      const name = op[0].toUpperCase() + op.slice(1);
      return unary(`${name} tf.math.${op}`, op);
    },
  ),
  ...(["sin", "cos", "tan", "sinh", "cosh", "tanh"] as const).map((op) => unary(`Arc${op} tf.math.a${op}`, `a${op}`)),
  unary("Erfc tf.math.erfc", "erfc"),
  unary("Isnan tf.math.is_nan", "is_nan"),
  unary("Isinf tf.math.is_inf", "is_inf"),
  formula("Isfinite tf.math.is_finite", (b, x) => b.less(b.abs(x), Infinity)),
  operation("tf.math.add_n", "inputs", (call) =>
    call
      .tensors()
      .map(({ value }) => value)
      .reduce((sum, term) => call.b.add(sum, term)),
  ),
  operation("tf.nn.bias_add", "x", (call) => {
    const [x, bias] = call.operands("x", "bias");
    return call.b.add(
      x,
      perChannel(
        call.b,
        bias,
        call.text("data_format", "NHWC").startsWith("NC") ? "channels_first" : "channels_last",
        x.rank,
      ),
    );
  }),
  operation("Round tf.math.round", "x", (call) => {
    const { b } = call;
    const x = call.operand("x");
    const decimals = call.int("decimals", 0);
    if (!isFloat(x.dtype) && decimals >= 0) return x;
    const unit = 10 ** decimals;
    return b.cast(b.div(b.op("round", [b.mul(real(b, x), unit)]), unit), x.dtype);
  }),
  formula("Reciprocal tf.math.reciprocal", (b, x) => b.div(1, x)),
  formula("Expm1 tf.math.expm1", expm1),
  formula("Log1p tf.math.log1p", log1p),
  formula("Log2", (b, x) => b.mul(b.log(x), Math.LOG2E)),
  formula("Log10", (b, x) => b.mul(b.log(x), Math.LOG10E)),
  operation("Relu tf.nn.relu", "x", (call) => ACTIVATIONS.relu(call.b, call.operand("x"), call)),
  formula("Relu6 tf.nn.relu6", ACTIVATIONS.relu6),
  formula("LeakyRelu tf.nn.leaky_relu", ACTIVATIONS.leaky_relu),
  formula("Sigmoid tf.math.sigmoid", ACTIVATIONS.sigmoid),
  formula("Tanh tf.math.tanh", ACTIVATIONS.tanh),
  formula("Silu tf.nn.silu tf.nn.swish", ACTIVATIONS.silu),
  formula("Gelu tf.nn.gelu", ACTIVATIONS.gelu),
  formula("Elu tf.nn.elu", ACTIVATIONS.elu),
  formula("Selu tf.nn.selu", ACTIVATIONS.selu),
  formula("Softplus tf.math.softplus", ACTIVATIONS.softplus),
  formula("Softsign tf.nn.softsign tf.math.softsign", ACTIVATIONS.softsign),
  formula("LogSigmoid tf.math.log_sigmoid", ACTIVATIONS.log_sigmoid),
  formula("HardSigmoid", ACTIVATIONS.hard_sigmoid),
  formula("HardSilu", ACTIVATIONS.hard_silu),
  formula("Mish", ACTIVATIONS.mish),
  formula("Softmax tf.nn.softmax tf.math.softmax", ACTIVATIONS.softmax),
  formula("LogSoftmax tf.nn.log_softmax tf.math.log_softmax", ACTIVATIONS.log_softmax),
  operation("Clip tf.clip_by_value", "x clip_value_min clip_value_max", (call) => {
    const [x, low, high] = call.operands(
      "x",
      call.spelling("x_min", "clip_value_min"),
      call.spelling("x_max", "clip_value_max"),
    );
    return call.b.min(call.b.max(x, low), high);
  }),
  operation("Where tf.where", "condition x y", (call) => {
    if (!call.has("x") && !call.version.atLeast(3)) return where(call.b, call.operand("condition"));
    const [x, y] = call.operands("x", "y");
    return call.b.select(call.operand("condition", "bool"), x, y);
  }),
  operation("Matmul tf.linalg.matmul", "a b", (call) => {
    const [x, y] = call
      .operands("a", "b")
      .map((matrix, i) =>
        call.flag(`transpose_${"ab"[i]}`) || call.flag(`adjoint_${"ab"[i]}`)
          ? transposeMatrices(call.b, matrix)
          : matrix,
      );
    return call.b.matmul(x, y);
  }),
  operation("Einsum", "a b c d", (call) =>
    einsum(call.b, call.text("subscripts"), call.operands(...["a", "b", "c", "d"].filter((key) => call.has(key)))),
  ),
  operation("tf.einsum", "equation a b c d", (call) =>
    einsum(call.b, call.text("equation"), call.operands(...["a", "b", "c", "d"].filter((key) => call.has(key)))),
  ),
  operation("tf.nn.moments", "x", (call) => {
    const x = call.operand("x");
    const axes = resolveAxes(call.ints("axes"), x.rank);
    return [call.b.mean(x, axes, call.flag("keepdims")), variance(call.b, x, axes, call.flag("keepdims"))];
  }),
  reduction("Sum tf.math.reduce_sum", "sum"),
  reduction("Mean tf.math.reduce_mean", "mean"),
  reduction("Prod tf.math.reduce_prod", "prod"),
  reduction("Max Amax tf.math.reduce_max", "max"),
  reduction("Min Amin tf.math.reduce_min", "min"),
  reduction("Any tf.math.reduce_any", "any"),
  reduction("All tf.math.reduce_all", "all"),
  reducing("Var tf.math.reduce_variance", (b, x, axes, keep) => variance(b, real(b, x), axes, keep)),
  reducing("Std tf.math.reduce_std", (b, x, axes, keep) => b.sqrt(variance(b, real(b, x), axes, keep))),
  reducing("Logsumexp tf.math.reduce_logsumexp", (b, x, axes, keep) =>
    b.squeeze(logSumExp(b, x, axes), keep ? [] : axes),
  ),
  reducing("Norm tf.norm", (b, x, axes, keep, call) => {
    if (call.has("ord") && call.get("ord") !== "euclidean" && axes.length > 1) refuse("matrix norms are not supported");
    ensureEuclidean(call, "ord");
    return b.sqrt(b.sum(square(b, x), axes, keep));
  }),
  reducing("Normalize tf.math.l2_normalize", (b, x, axes, _, call) => {
    ensureEuclidean(call, "order");
    const least = call.version.atLeast(3) ? call.number("epsilon", 1e-7) ** 2 : call.number("epsilon", 1e-12);
    return b.mul(x, b.op("rsqrt", [b.max(b.sum(square(b, x), axes, true), least)]));
  }),
  position("Argmax tf.math.argmax", "arg_max"),
  position("Argmin tf.math.argmin", "arg_min"),
  operation("Cumsum tf.math.cumsum", "x", (call) => {
    const [x, axis] = alongAxis(call);
    const counted = call.b.cast(x, widened(call.dtype("dtype", x.dtype === "bool" ? "int32" : x.dtype)));
    return call.b.op("cum_sum", [counted], { axis, exclusive: call.flag("exclusive"), reverse: call.flag("reverse") });
  }),
  operation("TopK tf.math.top_k", "x", (call) => {
    call.ignore("sorted");
    return topK(call.b, call.operand("x"), call.b.scalar(call.int("k", 1)), call.dtype("index_type", "int32"));
  }),
];
