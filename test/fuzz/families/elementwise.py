"""Functions of each element, arithmetic with broadcasting, logic and casts."""

from operands import ANY, FLOAT, INTEGERS, NARROW, NUMBERS, partner, pick

ACTIVATIONS = "Relu Relu Sigmoid Tanh Elu Selu Softplus Softsign".split()
TOTAL = "Abs Neg Sign Floor Ceil Round Exp Erf Sin Cos Tan Sinh Cosh Atan Asinh Reciprocal Identity".split()
# Functions with a narrower domain, each with a way into it.
PARTIAL = {
    "Log": lambda g, x: g.op("Abs", x),
    "Sqrt": lambda g, x: g.op("Abs", x),
    "Asin": lambda g, x: g.op("Clip", x, -1, 1),
    "Acos": lambda g, x: g.op("Clip", x, -1, 1),
    "Atanh": lambda g, x: g.op("Softsign", x),
    "Acosh": lambda g, x: g.op("Add", g.op("Abs", x), 1),
}
ARITHMETIC = "Add Add Sub Mul Mul Div Min Max".split()
COMPARISONS = "Equal Less LessOrEqual Greater GreaterOrEqual".split()
CASTS = ("float32", "float32", "float32", "int32", "int32", "int64", "bool", "float16", "float64", *NARROW)


def activation(g):
    return g.op(g.draw.choice(ACTIVATIONS), pick(g))


def function(g):
    return g.op(g.draw.choice(TOTAL), pick(g, g.draw.one_of(FLOAT, FLOAT, FLOAT, FLOAT, ("float32", "float16"))))


def partial_function(g):
    op = g.draw.choice(list(PARTIAL))
    return g.op(op, PARTIAL[op](g, pick(g)))


def leaky_relu(g):
    return g.op("LeakyRelu", pick(g), alpha=g.draw.one_of(0.01, 0.2, 1.5, -0.5, 0.0))


def clip(g):
    low, high = g.draw.one_of((0, 6), (-1, 1), (0, 1), (-2, 3), (1, 1), (-1e9, 0), (0, 1e9))
    return g.op("Clip", pick(g, NUMBERS), low, high)


def either_way(g, op, x, y, **attributes):
    return g.op(op, x, y, **attributes) if g.draw.chance(0.7) else g.op(op, y, x, **attributes)


def arithmetic(g):
    x = pick(g, FLOAT)
    return either_way(g, g.draw.choice(ARITHMETIC), x, x if g.draw.chance(0.08) else partner(g, x))


def nonzero(g, x):
    return g.op("Add", x, g.op("Cast", g.op("Equal", x, 0), to=x.dtype))


def integer_arithmetic(g):
    x = pick(g, g.draw.one_of(INTEGERS, INTEGERS, NARROW))
    op = g.draw.one_of(*ARITHMETIC, "Abs", "Neg", "Sign")
    return g.op(op, x) if op in ("Abs", "Neg", "Sign") else either_way(g, op, x, partner(g, x))


def division(g):
    x = pick(g, g.draw.one_of(INTEGERS, NUMBERS, NARROW))
    divisor = nonzero(g, partner(g, x))
    if g.draw.chance(0.4):
        return g.op("Div", x, divisor)
    return g.op("Mod", x, divisor, fmod=int(x.dtype == "float32" or g.draw.chance(0.3)))


def power(g):
    x = pick(g, NUMBERS)
    if x.dtype != "float32" or g.draw.chance(0.5):
        return g.op("Pow", x, g.draw.one_of(0, 1, 2, 2, 3, 4, -1, -2))
    return g.op("Pow", g.op("Abs", x), g.draw.one_of(0.5, -0.5, 1.5, partner(g, x)))


def total(g):
    x = pick(g)
    return g.op("Sum", x, g.draw.one_of(x, partner(g, x)), partner(g, x))


def bitwise(g):
    x = pick(g, g.draw.one_of(INTEGERS, NARROW))
    op = g.draw.one_of("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot")
    return g.op(op, x) if op == "BitwiseNot" else g.op(op, x, partner(g, x))


def compare(g):
    x = pick(g, g.draw.one_of(FLOAT, NUMBERS, ANY))
    if g.draw.chance(0.12):
        return g.op(g.draw.one_of("IsNaN", "IsInf"), x)
    result = either_way(g, g.draw.choice(COMPARISONS), x, partner(g, x))
    return g.op("Not", result) if g.draw.chance(0.3) else result


def logic(g):
    x = pick(g, ("bool",))
    return g.op(g.draw.one_of("And", "Or", "Xor"), x, partner(g, x))


def select(g):
    x = pick(g, g.draw.one_of(FLOAT, ANY))
    y = partner(g, x)
    condition = (
        g.op(g.draw.choice(COMPARISONS), x, g.draw.one_of(y, 0)) if g.draw.chance(0.6) else partner(g, x, "bool")
    )
    return g.op("Where", condition, x, y) if g.draw.chance(0.5) else g.op("Where", condition, y, x)


def cast(g):
    x = pick(g, ANY + NARROW)
    y = g.op("Cast", x, to=g.draw.choice(CASTS))
    return g.op("Cast", y, to=g.draw.one_of(x.dtype, "float32")) if g.draw.chance(0.4) else y


MOVES = {
    activation: 8,
    function: 8,
    partial_function: 3,
    leaky_relu: 1,
    clip: 3,
    arithmetic: 14,
    integer_arithmetic: 5,
    division: 4,
    power: 2,
    total: 1,
    bitwise: 2,
    compare: 4,
    logic: 2,
    select: 4,
    cast: 6,
}
