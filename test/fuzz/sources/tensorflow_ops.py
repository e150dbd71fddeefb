"""The TensorFlow function for a step. An op of both sources goes by its ONNX name, any other by its path in `tf`."""

from operator import attrgetter

import tensorflow as tf
from program import Step

SAME_ARGUMENTS = {
    **{name: f"math.{name.lower()}" for name in "Abs Sign Floor Ceil Round Exp Log Sqrt Reciprocal Erf Pow".split()},
    **{name: f"math.{name.lower()}" for name in "Sin Cos Tan Sinh Cosh Tanh Asin Acos Atan Asinh Acosh Atanh".split()},
    **{name: f"nn.{name.lower()}" for name in "Relu Elu Selu Sigmoid Softplus Softsign Softmax".split()},
    **{name: name.lower() for name in "Add Equal Less Greater Where Identity Reshape Transpose Tile Range".split()},
    **{name: f"math.logical_{name.lower()}" for name in "And Or Xor Not".split()},
    **{f"Bitwise{name}": f"bitwise.bitwise_{name.lower()}" for name in "And Or Xor".split()},
    "BitwiseNot": "bitwise.invert",
    "Sub": "subtract",
    "Mul": "multiply",
    "Neg": "negative",
    "Min": "minimum",
    "Max": "maximum",
    "LessOrEqual": "less_equal",
    "GreaterOrEqual": "greater_equal",
    "IsNaN": "math.is_nan",
    "IsInf": "math.is_inf",
    "LeakyRelu": "nn.leaky_relu",
    "LogSoftmax": "nn.log_softmax",
    "MatMul": "matmul",
    "Clip": "clip_by_value",
}


def reduction(function):
    return lambda x, axes=None, keepdims=1: function(x, axes, bool(keepdims))


def unsqueeze(x, axes):
    (axis,) = axes
    return tf.expand_dims(x, axis)


def index(x, *computed, key):
    """In the key, "?" stands for the next computed operand."""
    operands = iter(computed)

    def fill(item):
        if isinstance(item, slice):
            return slice(fill(item.start), fill(item.stop), item.step)
        return next(operands) if item == "?" else item

    return x[tuple(map(fill, key))]


def resize_v1(x, size, method, **options):
    return getattr(tf.raw_ops, method)(images=x, size=size, **options)


def conv_transpose(x, w, shape, **options):
    function = {3: tf.nn.conv1d_transpose, 4: tf.nn.conv2d_transpose, 5: tf.nn.conv3d_transpose}[x.shape.rank]
    return function(x, w, tf.cast(shape, tf.int32), **options)


ADAPTED = {
    "Div": lambda a, b: a / b if a.dtype.is_floating else tf.truncatediv(a, b),
    "Mod": lambda a, b, fmod=0: tf.truncatemod(a, b) if fmod else tf.math.floormod(a, b),
    "Cast": lambda x, to: tf.cast(x, to),
    "Shape": lambda x: tf.shape(x, tf.int64),
    "Size": lambda x: tf.size(x, tf.int64),
    "Concat": lambda *xs, axis: tf.concat(xs, axis),
    "Split": lambda x, split, axis: tf.split(x, split, axis),
    "Squeeze": lambda x, axes: tf.squeeze(x, axes),
    "Unsqueeze": unsqueeze,
    "Gather": lambda x, indices, axis=0: tf.gather(x, indices, axis=axis),
    "Expand": lambda x, shape: tf.broadcast_to(x, tf.broadcast_dynamic_shape(tf.shape(x, tf.int64), shape)),
    "ConstantOfShape": lambda shape, value: tf.fill(shape, value[0]),
    "CumSum": lambda x, axis, exclusive, reverse: tf.cumsum(x, axis, bool(exclusive), bool(reverse)),
    "Sum": lambda *xs: tf.add_n(xs),
    "Einsum": lambda *xs, equation: tf.einsum(equation, *xs),
    "ReduceSum": reduction(tf.reduce_sum),
    "ReduceMean": reduction(tf.reduce_mean),
    "ReduceMax": reduction(tf.reduce_max),
    "ReduceMin": reduction(tf.reduce_min),
    "ReduceProd": reduction(tf.reduce_prod),
    "ReduceLogSumExp": reduction(tf.reduce_logsumexp),
    "ReduceL2": reduction(tf.math.reduce_euclidean_norm),
    "index": index,
    "stack": lambda *xs, axis: tf.stack(xs, axis),
    "resize_v1": resize_v1,
    "nn.conv_transpose": conv_transpose,
    "fused_batch_norm": lambda *xs, **options: tf.compat.v1.nn.fused_batch_norm(*xs, is_training=False, **options)[0],
}


def call(step: Step, operands: list) -> list[tf.Tensor]:
    function = ADAPTED.get(step.op) or attrgetter(SAME_ARGUMENTS.get(step.op, step.op))(tf)
    return tf.nest.flatten(function(*operands, **step.attributes))
