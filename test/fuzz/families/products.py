"""Matrix products, with the constant on either side or on none."""

from operands import CHANNELS, INTEGERS, like, new_input, pick, size, weights

from .elementwise import either_way


def dense(g):
    x = pick(g, ranks=range(1, 6), fixed=[-1])
    width = g.draw.choice(CHANNELS)
    y = g.op("MatMul", x, weights(g, x.shape[-1], width, fan_in=x.shape[-1]))
    return either_way(g, "Add", y, weights(g, width)) if g.draw.chance(0.6) else y


def siblings(g):
    """Products of one operand, which a pass may merge."""
    x = pick(g, ranks=range(2, 5), fixed=[-1])
    return [g.op("MatMul", x, weights(g, x.shape[-1], g.draw.one_of(3, 8), fan_in=x.shape[-1])) for _ in range(2)]


def constant_on_the_left(g):
    x = pick(g, ranks=range(2, 6), fixed=[-2])
    batch = g.draw.one_of([], [], [1], [2, 1])
    return g.op("MatMul", weights(g, *batch, g.draw.choice(CHANNELS), x.shape[-2], fan_in=x.shape[-2]), x)


def batched(g):
    x = pick(g, INTEGERS if g.draw.chance(0.15) else ("float32",), range(2, 7))
    batch = [g.draw.one_of(length, length, 1) for length in x.shape[g.draw.randint(0, x.rank - 2) : -2]]
    columns = [size(g)] if batch or g.draw.chance(0.85) else []
    return g.op("MatMul", x, new_input(g, x.dtype, [*batch, x.shape[-1], *columns]))


def attention(g):
    x = pick(g, ranks=range(2, 5))
    keys = g.op("Transpose", like(g, x), perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    scores = g.op(g.draw.one_of("Mul", "Div"), g.op("MatMul", x, keys), 2.83)
    return g.op("MatMul", g.op("Softmax", scores, axis=x.rank - 1), x)


def einsum(g):
    x = pick(g, ranks=range(1, 5))
    sizes = dict(zip("abcd", x.shape, strict=False)) | {"e": size(g), "f": size(g)}
    left = "abcd"[: x.rank]
    right = "".join(g.draw.sample(list(sizes), g.draw.randint(1, 3)))
    letters = sorted(set(left + right))
    result = "".join(g.draw.sample(letters, g.draw.randint(0, min(len(letters), 4))))
    other = new_input(g, "float32", [sizes[letter] for letter in right])
    return g.op("Einsum", x, other, equation=f"{left},{right}->{result}")


MOVES = {dense: 8, siblings: 1, constant_on_the_left: 2, batched: 3, attention: 1.5, einsum: 2}
