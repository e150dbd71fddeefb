"""Branches, loops and scans, whose bodies are random too and read the values around them."""

import numpy as np
from builder import require
from operands import NUMBERS, existing, like, pick, size_of
from program import SAMPLES

from .shapes import any_tensor
from .sizes import computed

DEEPEST = 2


def flag_input(g):
    return g.input_from([np.array(flag) for flag in g.draw.sample([True, False, g.draw.chance(0.5)], SAMPLES)])


def flag_from_data(g):
    return g.op("Greater", g.op("ReduceSum", pick(g, ranks=range(1, 7)), keepdims=0), g.draw.one_of(0.25, -1.25, 5.25))


def flag_from_size(g):
    return g.op(g.draw.one_of("Greater", "Less", "Equal"), computed(g), g.draw.randint(0, 4))


def condition(g):
    return g.draw.one_of(flag_input, flag_from_data, flag_from_size)(g)


def trip_count(g):
    """Often 0 in one of the calls."""
    kind = g.draw.weighted({"constant": 3, "input": 2, "size": 3})
    if kind == "constant":
        return g.constant(g.draw.one_of(0, 1, 2, 3, 3, 5), "int64")
    if kind == "input":
        return g.input_from([np.array(count, np.int64) for count in g.draw.several(SAMPLES, 0, 1, 2, 3, 4)])
    length = size_of(g, any_tensor(g), 0)
    return g.op("Sub", length, g.draw.randint(1, 2)) if g.draw.chance(0.3) else length


def successor(g, x):
    """A value of the type of x, which depends on what the body has made."""
    made = g.grow(g.draw.randint(1, 2))
    same = [y for y in made if y.dtype == x.dtype and y.shape == x.shape]
    if same:
        return same[-1]
    if not made or x.dtype not in NUMBERS:
        return x
    number = g.op("ReduceSum", g.op("Cast", made[-1], to="float32"), keepdims=0)
    return g.op("Add", x, g.op("Cast", g.op("Mul", g.op("Tanh", number), 3), to=x.dtype))


def rows(g):
    """What a body stacks: nothing, or one of its values."""
    row = existing(g, lambda x: x.rank < 5)
    return [row] if row and g.draw.chance(0.6) else []


def finish(g, op, operands, body, carried, **attributes):
    """Adds the step. The body's last results are what it carries and then what it stacks."""
    results = body.results[1:] if op == "Loop" else body.results
    types = [g.types[name] for name in results]
    types[carried:] = [(dtype, rank + 1) for dtype, rank in types[carried:]]
    return g.step(op, operands, {"carried": carried, **attributes}, len(types), [body], types)


def branch(g):
    require(g.depth < DEEPEST)
    x = pick(g, NUMBERS)
    flag = condition(g)

    def arm():
        g.pool.append(x)
        if x.rank and g.draw.chance(0.15):
            return [g.op("Concat", x, x, axis=0)]
        return [x if g.draw.chance(0.15) else successor(g, x)]

    return g.step("If", [flag], {}, 1, [g.body([], arm), g.body([], arm)])


def guard(g):
    """`x[k] if len(x) > k else …`, whose first arm would fail where it is not taken."""
    x = pick(g, NUMBERS, range(1, 5))
    row = g.draw.randint(0, 3)
    flag = g.op("Greater", size_of(g, x, 0), row)

    def read():
        with g.supposing_rows(x, row + 1):
            return [g.op("Gather", x, np.int64(row))]

    return g.step("If", [flag], {}, 1, [g.body([], read), g.body([], lambda: [sum_of_rows(g, x)])])


def sum_of_rows(g, x):
    return g.op("ReduceSum", x, axes=[0], keepdims=0)


def loop(g):
    require(g.depth < DEEPEST)
    carried = [pick(g, NUMBERS) for _ in range(g.draw.one_of(1, 1, 2))]
    count = trip_count(g)
    start = g.draw.one_of(None, None, None, g.constant(True), flag_input(g))
    stops_itself = start is not None and g.draw.chance(0.3)
    grows = carried[0].rank > 0 and g.draw.chance(0.1)

    def iteration(index, *state):
        if g.draw.chance(0.4):
            g.pool.append(indexed_by(g, index))
        results = [successor(g, x) for x in state]
        if grows:
            results[0] = g.op("Concat", results[0], carried[0], axis=0)
        elif len(results) == 2 and state[0].shape == state[1].shape and state[0].dtype == state[1].dtype:
            results = g.draw.one_of(results, [state[1], results[0]])
        if stops_itself:
            again = g.op("Less", g.op("Add", index, 1), count)
        else:
            again = g.constant(True) if start is None else condition(g)
        return [again, *results, *([] if grows else rows(g))]

    body = g.body([[np.array(0, np.int64)] * SAMPLES, *(x.samples for x in carried)], iteration)
    operands = [None if stops_itself else count, start, *carried]
    return finish(g, "Loop", operands, body, len(carried), reshapes=grows or g.draw.chance(0.1))


def indexed_by(g, index):
    if g.draw.chance(0.4):
        return g.op("Cast", index, to="float32")
    x = any_tensor(g)
    return g.op("Gather", x, g.op("Mod", index, size_of(g, x, 0)))


def loop_over_rows(g):
    """`for i in range(len(x))`, whose body may only run where x has rows."""
    require(g.depth < DEEPEST)
    x = pick(g, ranks=range(1, 5))
    start = sum_of_rows(g, x)
    count = size_of(g, x, 0)

    def iteration(index, state):
        with g.supposing_rows(x):
            row = g.op("Gather", x, index)
            other = g.op("Gather", x, np.int64(0)) if g.draw.chance(0.5) else row
        g.pool.append(g.op("Add", g.op("Mul", row, other), state))
        return [g.constant(True), successor(g, g.pool[-1]), *rows(g)]

    body = g.body([[np.array(0, np.int64)] * SAMPLES, start.samples], iteration)
    return finish(g, "Loop", [count, None, start], body, 1)


def first_slices(x, axis):
    require(x.least(axis) > 0)
    return [np.asarray(sample.take(0, axis)) for sample in x.samples]


def scan(g):
    require(g.depth < DEEPEST)
    x = pick(g, NUMBERS, range(1, 5))
    axis = g.draw.one_of(0, 0, x.rank - 1)
    sliced = [x, like(g, x)][: g.draw.one_of(1, 1, 2)]
    start = g.op("ReduceMax", x, axes=[axis], keepdims=0) if g.draw.chance(0.6) else pick(g, NUMBERS)

    def iteration(state, *slices):
        if state.shape == slices[0].shape and state.dtype == x.dtype:
            g.pool.append(g.op(g.draw.one_of("Add", "Sub", "Max"), state, slices[-1]))
            state = g.pool[-1]
        return [successor(g, state), *rows(g)]

    body = g.body([start.samples, *(first_slices(y, axis) for y in sliced)], iteration)
    return finish(g, "Scan", [start, *sliced], body, 1, axis=axis, reverse=g.draw.chance(0.3))


MOVES = {branch: 4, guard: 1, loop: 4, loop_over_rows: 2, scan: 2}
