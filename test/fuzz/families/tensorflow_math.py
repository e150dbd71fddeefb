"""The arithmetic that only TensorFlow has an op for."""

from operands import FLOAT, INTEGERS, NUMBERS, indices, like, partner, pick

from .elementwise import either_way, nonzero

FUNCTIONS = "nn.relu6 nn.silu nn.gelu square math.erfc math.expm1 math.log_sigmoid math.rint math.is_finite".split()
OF_POSITIVES = "math.log1p math.rsqrt math.lgamma".split()
PAIRS = "math.squared_difference math.divide_no_nan math.multiply_no_nan atan2 not_equal".split()


def function(g):
    return g.op(g.draw.choice(FUNCTIONS), pick(g))


def function_of_positives(g):
    return g.op(g.draw.choice(OF_POSITIVES), g.op("Abs", pick(g)))


def tail(g):
    """The logarithm shows an error that is tiny beside 1 and large beside the value."""
    return g.op("Log", g.op(g.draw.one_of("math.erfc", "Softplus", "Exp"), pick(g)))


def pair(g):
    x = pick(g)
    return either_way(g, g.draw.choice(PAIRS), x, partner(g, x))


def floor_division(g):
    x = pick(g, g.draw.one_of(FLOAT, INTEGERS))
    divisor = (
        g.draw.one_of(0.7, 0.1, 3, -2) if x.dtype == "float32" and g.draw.chance(0.5) else nonzero(g, partner(g, x))
    )
    return g.op(g.draw.one_of("math.floordiv", "math.floormod"), x, divisor)


def running(g):
    x = pick(g, ranks=range(1, 5))
    attributes = {"axis": g.draw.axis(x.rank), "exclusive": g.draw.chance(0.4), "reverse": g.draw.chance(0.4)}
    return g.op(g.draw.one_of("math.cumprod", "math.cumulative_logsumexp"), x, **attributes)


def statistic(g):
    x = pick(g, ranks=range(1, 5))
    op = g.draw.one_of("math.reduce_variance", "math.reduce_std", "math.l2_normalize", "math.count_nonzero")
    return g.op(op, x, axis=g.draw.subset(x.rank))


def any_or_all(g):
    flags = g.op("Greater", pick(g, NUMBERS, range(1, 6)), g.draw.one_of(-1, 1))
    attributes = {"axis": g.draw.subset(flags.rank), "keepdims": g.draw.chance(0.5)}
    return g.op(g.draw.one_of("reduce_any", "reduce_all"), flags, **attributes)


def fake_quantize(g):
    low, high = g.draw.one_of((-6, 6), (0, 6), (-0.3, 1), (0.5, 4))
    attributes = {"num_bits": g.draw.one_of(8, 4), "narrow_range": g.draw.chance(0.3)}
    return g.op("quantization.fake_quant_with_min_max_args", pick(g), min=low, max=high, **attributes)


def transposed_product(g):
    x = pick(g, ranks=range(2, 5))
    side = g.draw.one_of("transpose_a", "transpose_b")
    return g.op("MatMul", x, like(g, x), **{side: True})


def cross_entropy(g):
    x = pick(g, ranks=[2])
    return g.op("nn.sparse_softmax_cross_entropy_with_logits", indices(g, x.shape[1], [x.shape[0]]), x)


MOVES = {
    function: 6,
    function_of_positives: 2,
    tail: 1,
    pair: 4,
    floor_division: 4,
    running: 1,
    statistic: 2,
    any_or_all: 1,
    fake_quantize: 1,
    transposed_product: 1.5,
    cross_entropy: 0.5,
}
