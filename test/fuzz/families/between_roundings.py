"""Ops as a quantiser leaves them in ONNX, with rounded operands and results. Runtimes have integer kernels for many."""

import numpy as np
from builder import require
from operands import CHANNELS, image, like, pick

from .onnx_images import global_pool, pool
from .onnx_quantized import conv, level_type, product, quantized_weights, rounded


def rounded_anyhow(g, x, dtype):
    """Now and then it has another type than its neighbours, or a scale for each channel."""
    dtype = level_type(g) if g.draw.chance(0.15) else dtype
    if not (g.opset >= 13 and x.rank > 1 and x.is_fixed(1) and x.least(1) and g.draw.chance(0.2)):
        return rounded(g, x, dtype)
    scale = np.float32([g.draw.uniform(0.02, 0.1) for _ in range(x.shape[1])])
    zero = np.full(scale.shape, g.draw.one_of(0, 120), dtype)
    return g.op("DequantizeLinear", g.op("QuantizeLinear", x, scale, zero), scale, zero)


def as_operand(g, x, dtype):
    """What is rounded already mostly stays as it is."""
    is_rounded = any(step.op == "DequantizeLinear" and x.name in step.results for step in g.steps)
    return x if is_rounded and g.draw.chance(0.85) else rounded_anyhow(g, x, dtype)


def function(g, x, _other):
    return g.op(g.draw.one_of("Sigmoid", "Tanh", "LeakyRelu", "Softmax", "LogSoftmax", "Abs", "HardSwish", "Elu"), x)


def arithmetic(g, x, other):
    return g.op(g.draw.one_of("Add", "Add", "Mul", "Mul", "Sub", "Max", "Min", "PRelu"), x, other)


def join(g, x, other):
    require(x.rank > 0)
    return g.op("Concat", x, other, axis=g.draw.randrange(x.rank))


def choice(g, x, other):
    return g.op("Where", g.op("Less", like(g, x), 0.25), x, other)


def product_of_both(g, x, other):
    require(x.rank > 1)
    *batch, rows, columns = range(x.rank)
    return g.op("MatMul", x, g.op("Transpose", other, perm=[*batch, columns, rows]))


def gemm(g, x, _other):
    rows = g.op("Flatten", x, axis=1)
    require(rows.is_fixed(1))
    units = g.draw.choice(CHANNELS)
    w = quantized_weights(g, [units, rows.shape[1]], 0)
    bias = g.draw.one_of(g.draw.array("float32", [units]), quantized_weights(g, [units], 0), None)
    return g.op("Gemm", rows, w, bias, transB=1, alpha=g.draw.maybe(0.5), beta=g.draw.maybe(2.0))


def window_or_weights(g, x, _other):
    apply = g.draw.one_of(pool, conv, product)
    require(x.rank in (3, 4) and x.is_fixed(-1 if apply is product else 1))
    return apply(g, x)


def whole_image(g, _x, _other):
    return global_pool(g)


def any_move(g, _x, _other):
    return g.attempt(g.draw.weighted(g.moves))


MIDDLES = {
    function: 3,
    arithmetic: 3,
    join: 1,
    choice: 1,
    product_of_both: 1,
    gemm: 1,
    window_or_weights: 3,
    whole_image: 1,
    any_move: 10,
}


def between_roundings(g):
    dtype = level_type(g)
    first = image(g, 1, [1, 2]) if g.draw.chance(0.5) else pick(g)
    other, x = (as_operand(g, operand, dtype) for operand in (like(g, first), first))
    outer, g.pool = g.pool, [other, x]
    made = g.draw.weighted(MIDDLES)(g, x, other)
    g.pool = outer
    results = made if isinstance(made, list) else [made]
    return [rounded_anyhow(g, y, dtype) if y.dtype == "float32" else y for y in results]


MOVES = {between_roundings: 1}
