"""Cases of ops that work element by element, and of reductions. Each family yields (label, tensors)."""

import inspect

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw


def op(name, *operands, **attributes):
    """Calls a raw op, which takes only keywords, with its operands by position."""
    function = getattr(raw, name)
    return function(**dict(zip(inspect.signature(function).parameters, operands, strict=False)), **attributes)


def unary(t):
    x, positive, unit = t.floats("n", 7), t.floats("n", 7, low=0.1), t.floats("n", 7, low=-0.9, high=0.9)
    halves = t.among([-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 0.3, -7.7, 6.5], "t", 8)
    special = t.among([0, 1, -1, np.inf, -np.inf, np.nan], "t", 8)
    for name in "Abs Asinh Atan Cos Cosh Elu Erf Erfc Exp Expm1 Neg Selu Sigmoid Sin Sinh Softsign Square Tanh".split():
        yield name, op(name, x)
    for name in "Inv Log Log1p Reciprocal Rsqrt Sqrt Lgamma".split():
        yield name, op(name, positive)
    for name in "Acos Asin Atanh Tan".split():
        yield name, op(name, unit)
    for name in "Ceil Floor Rint Round Sign Relu Relu6 ZerosLike OnesLike".split():
        yield name, op(name, halves)
    for name in "IsFinite IsInf IsNan ZerosLike".split():
        yield f"{name} of infinities", op(name, special)
    for name in "Abs Neg Sign Square Invert Relu".split():
        yield f"{name} of integers", op(name, t.ints("n", 7))
    for name in "Expm1", "Log1p":
        yield f"{name} near zero", op(name, t.floats("n", 7, low=-1e-6, high=1e-6)) * 1e6
    yield "gelu", [tf.nn.gelu(x), tf.nn.gelu(x, approximate=True)]
    yield "Acosh", raw.Acosh(x=positive + 1)
    yield "Softplus", raw.Softplus(features=t.floats("n", 7, low=-100, high=100))
    yield "LeakyRelu", [raw.LeakyRelu(features=x), raw.LeakyRelu(features=x, alpha=1.5)]
    yield "LogicalNot", raw.LogicalNot(x=t.bools("n", 7))
    for name in "Identity StopGradient PreventGradient Snapshot DeepCopy".split():
        yield name, op(name, x) + 1
    yield "IdentityN", raw.IdentityN(input=[x + 1, unit + 1])
    yield "CheckNumerics", [raw.CheckNumerics(tensor=x, message=""), raw.CheckNumericsV2(tensor=unit, message="")]
    yield "EnsureShape", raw.EnsureShape(input=x, shape=[None, 7]) + 1
    yield "Cast", [tf.cast(halves, dtype) for dtype in ("int32", "int64", "bool", "float64", "float16")]
    yield "Bitcast", tf.bitcast(t.ints("n", 7, dtype="int8"), tf.uint8)
    halves_of_words = t.ints("n", 3, 2, low=-(2**31), high=2**31)
    yield "Bitcast to other widths", [tf.bitcast(halves_of_words, dtype) for dtype in (tf.int64, tf.uint8, tf.int16)]
    yield "Cast from", [tf.cast(t.bools("n", 7), "float32"), tf.cast(t.ints("n", 7), "int8")]


def binary(t):
    x, y, positive = t.floats("n", 1, 5), t.floats("m", 5), t.floats("n", 1, 5, low=0.1)
    i, j = t.ints("t", 9), t.among([-4, -3, -1, 1, 2, 5], 9, dtype="int32")
    whole, divisor = tf.cast(i, tf.float32) / 2, tf.cast(j, tf.float32)
    zeros, others = t.among([0, -1.5, 2], "t", 9), t.among([0, 0.5, 3], "t", 9)
    for name in "Add AddV2 Sub Mul Div RealDiv Maximum Minimum SquaredDifference Atan2".split():
        yield name, op(name, x, y)
    for name in "Div TruncateDiv FloorDiv FloorMod Mod TruncateMod".split():
        yield f"{name} of negatives", op(name, i, j)
        yield f"{name} of negative int64", op(name, tf.cast(i, tf.int64) * (2**40 + 1), tf.cast(j, tf.int64))
        yield f"{name} of negative floats", op(name, whole, divisor)
    yield "FloorDiv by tenths", op("FloorDiv", tf.cast(i, tf.float32), t.among([0.1, 0.2, -0.6, 0.7], "t", 9))
    for name in "Equal NotEqual Less LessEqual Greater GreaterEqual".split():
        yield name, [op(name, i, j), op(name, whole, divisor)]
    for name in "BitwiseAnd BitwiseOr BitwiseXor Maximum Minimum".split():
        yield f"{name} of integers", op(name, i, j)
    for name in "LeftShift", "RightShift":
        yield name, op(name, i, t.among([-1, 0, 1, 3, 30, 31, 40], 9, dtype="int32"))
        yield f"{name} unsigned", op(name, t.ints("t", 9, low=0, high=256, dtype="uint8"), np.uint8(3))
    for name in "LogicalAnd LogicalOr Equal NotEqual".split():
        yield f"{name} of booleans", op(name, t.bools("n", 9), t.bools(9))
    for name in "DivNoNan Xdivy Xlogy Xlog1py Atan2".split():
        yield f"{name} at zero", op(name, zeros, others)
    yield "MulNoNan", raw.MulNoNan(x=1 / zeros, y=others)
    yield "Pow", [positive**y, x**2.0, x**3.0, positive**-0.5, raw.Pow(x=i, y=3)]
    yield "ApproximateEqual", raw.ApproximateEqual(x=zeros, y=others, tolerance=0.75)
    yield "AddN", [raw.AddN(inputs=[zeros, others, whole, zeros][:count]) for count in (3, 4)]
    yield "ClipByValue", [op("ClipByValue", x, -0.5, 1.0), op("ClipByValue", zeros, whole, whole + 1)]
    yield "BiasAdd", [op("BiasAdd", x, t.weights(5)), op("BiasAddV1", x, t.weights(5))]
    yield "BiasAdd NCHW", op("BiasAdd", t.floats("n", 3, 4, 3), t.weights(3), data_format="NCHW")
    yield "Select", [op("Select", zeros > 0, zeros, others), op("Select", t.bools(), zeros, others)]
    yield "Select of rows", op("Select", t.bools(9), t.floats(9, 9), t.floats(9, 9, key=1))
    yield "SelectV2", [op("SelectV2", t.bools(5), x, y), op("SelectV2", zeros > 0, others > 0, whole > 0)]
    yield "Cross", op("Cross", t.floats("n", 3), t.floats("n", 3, key=1))
    for name in "SigmoidGrad TanhGrad ReluGrad Relu6Grad".split():
        yield name, op(name, whole, whole * 2 + zeros)


def reductions(t):
    x, ties = t.floats("n", "t", 4), t.ints("n", "t", 4, low=-2, high=2)
    for name in "Sum Mean Prod Max Min EuclideanNorm".split():
        yield (
            name,
            [op(name, x, axes, keep_dims=keep) for axes, keep in ((-1, False), ([0, 1], True), ([0, 1, 2], False))],
        )
        yield f"{name} over no axis", op(name, x, tf.constant([], tf.int32))
    for name in "Sum Mean Prod Max Min".split():
        yield f"{name} of integers", op(name, ties, [1])
    for name in "All", "Any":
        yield name, [op(name, ties > 0, [2]), op(name, ties > -2, [0, -1], keep_dims=True)]
    for name in "ArgMax", "ArgMin":
        yield name, [op(name, x, 1), op(name, ties, -1, output_type=tf.int32), op(name, ties > 0, 1)]
    for name in "Cumsum Cumprod CumulativeLogsumexp".split():
        options = [(exclusive, reverse) for exclusive in (False, True) for reverse in (False, True)]
        yield name, [op(name, x, -2, exclusive=exclusive, reverse=reverse) for exclusive, reverse in options]
    logits, labels = t.floats("n", 5), t.ints("n", low=0, high=5)
    yield "L2Loss", raw.L2Loss(t=x)
    yield "Softmax", [raw.Softmax(logits=x), raw.LogSoftmax(logits=x)]
    yield "cross entropy", op("SoftmaxCrossEntropyWithLogits", logits, tf.nn.softmax(t.floats("n", 5, key=1)))
    yield "sparse cross entropy", op("SparseSoftmaxCrossEntropyWithLogits", logits, labels)
    yield "TopKV2", [*op("TopKV2", x, 2), *op("TopKV2", ties, 3), *op("TopKV2", x, t.given(3), index_type=tf.int64)]
    yield "sort", [tf.sort(x, axis=1), tf.argsort(x, axis=1, direction="DESCENDING")]
    yield "InTopKV2", op("InTopKV2", logits, labels, 2)
    yield "NthElement", [op("NthElement", x, 1), op("NthElement", x, 1, reverse=True)]
    for name in "LowerBound", "UpperBound":
        yield name, op(name, tf.sort(t.ints("n", "t")), t.ints("n", 8), out_type=tf.int64)


def randomness(t):
    """The numbers differ from run to run, so each case is a statistic of many, rounded past its noise."""
    shape = t.given([40000])

    def rounded(x):
        x = tf.cast(x, tf.float32)
        return tf.round(tf.stack([tf.reduce_mean(x), tf.reduce_mean(x * x)]) * 6 + 0.1)

    yield "RandomUniform", rounded(op("RandomUniform", shape, dtype=tf.float32))
    yield "RandomStandardNormal", rounded(op("RandomStandardNormal", shape, dtype=tf.float32) + 1)
    yield "RandomUniformInt", rounded(op("RandomUniformInt", shape, -1, 2))
    yield "Multinomial", rounded(op("Multinomial", tf.math.log(t.given([[4, 1, 1]], "float32")), shape[0]))
    ordered = tf.range(shape[0] // 100)
    shuffled = op("RandomShuffle", ordered)
    yield "RandomShuffle", [tf.sort(shuffled), tf.reduce_any(shuffled != ordered)]
