"""Arithmetic on sizes, which the converter follows symbolically, and the ops that such sizes feed."""

import numpy as np
from operands import pick, size_of, vector

from .elementwise import either_way
from .shapes import any_tensor


def a_size(g):
    x = any_tensor(g)
    return g.op("Size", x) if g.draw.chance(0.15) else size_of(g, x, g.draw.axis(x.rank))


def through_float(g, n):
    scaled = g.op("Mul", g.op("Cast", n, to="float32"), g.draw.one_of(0.5, 1.5, 0.25, 2, 0.3))
    return g.op("Cast", g.op(g.draw.one_of("Floor", "Ceil", "Round", "Identity"), scaled), to=n.dtype)


def through_narrow(g, n):
    large = g.op("Mul", n, g.draw.one_of(1, 100, 20000, 2**30 + 1, 2**33 + 1))
    return g.op("Cast", g.op("Cast", large, to=g.draw.one_of("int32", "int32", "uint8", "int16", "bool")), to=n.dtype)


def resampled(g, n):
    """The product passes 32 bits on the way."""
    large = g.op("Mul", n, g.draw.one_of(48000 * 48000, 2**31, 3_000_000_000))
    return g.op("Div", large, g.draw.one_of(44100 * 48000, 2**30 + 7, 2_000_000_000))


FORMULAS = [
    lambda g, n: either_way(g, g.draw.one_of("Add", "Sub", "Mul", "Min", "Max"), n, g.draw.randint(-4, 5)),
    lambda g, n: either_way(g, g.draw.one_of("Add", "Sub", "Mul", "Min", "Max", "Div", "Mod"), n, a_size(g)),
    lambda g, n: g.op(
        g.draw.one_of("Div", "Mod"), g.op("Sub", n, g.draw.randint(0, 6)), g.draw.one_of(2, 3, 4, -2, -3)
    ),
    lambda g, n: g.op("Div", g.op("Add", n, 1), 2),
    lambda g, n: g.op("Mod", n, g.draw.one_of(2, 3, -3), fmod=1),
    lambda g, n: g.op(g.draw.one_of("Neg", "Abs", "Sign"), n),
    lambda g, n: g.op("Where", g.op(g.draw.one_of("Less", "Equal", "Greater"), n, g.draw.randint(0, 4)), a_size(g), n),
    through_float,
    through_narrow,
    resampled,
]


def computed(g):
    n = a_size(g)
    for formula in g.draw.several(g.draw.randint(0, 3), *FORMULAS):
        n = formula(g, n)
    return n


def small(g):
    """From 1 to 8."""
    n = computed(g)
    if all(1 <= sample <= 8 for sample in n.samples):
        return n
    return g.op("Add", g.op("Mod", g.op("Abs", n), 5), 1)


def whole_shape(g):
    shape = g.op("Shape", any_tensor(g))
    result = g.op(g.draw.one_of("Add", "Mul", "Div", "Sub"), shape, g.draw.one_of(1, 2, 3, 2**31))
    return g.op(g.draw.one_of("ReduceSum", "ReduceProd", "ReduceMax"), result) if g.draw.chance(0.4) else result


def as_factor(g):
    return g.op(g.draw.one_of("Mul", "Add", "Div"), pick(g), g.op("Cast", computed(g), to="float32"))


def count_up(g):
    start, step = g.draw.one_of((0, 1), (0, 1), (1, 2), (-2, 3), (9, -1), (9, -2))
    dtype = g.draw.one_of("int64", "int64", "int32", "float32")
    return g.op("Range", start, g.op("Cast", small(g), to=dtype), step)


def fill(g):
    shape = vector(g, *g.draw.one_of([], [3]), small(g), *g.draw.one_of([], [1], [4]))
    value = np.array([g.draw.one_of(0, 1, 2.5, -1)]).astype(
        g.draw.one_of("float32", "float32", "int32", "int64", "bool")
    )
    return g.op("ConstantOfShape", shape, value=value)


def fill_like(g):
    x = pick(g, ranks=range(1, 6))
    filled = g.op("ConstantOfShape", g.op("Shape", x), value=np.float32([g.draw.one_of(0, 1, 2.5)]))
    other = g.draw.one_of(x, g.op("ReduceSum", x, axes=[0]))
    return either_way(g, g.draw.one_of("Add", "Mul", "Sub", "Max"), filled, other)


def repeat(g):
    x = any_tensor(g, 1, 3)
    return g.op("Tile", x, vector(g, small(g), *[1] * (x.rank - 1)))


MOVES = {computed: 6, whole_shape: 2, as_factor: 3, count_up: 2, fill: 2, fill_like: 2, repeat: 1}
