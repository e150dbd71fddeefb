"""Recurrent cells that are spelled out in a loop, which the converter may fuse into a layer."""

import numpy as np
from builder import require
from operands import new_input, pick, size, size_of, sometimes_one, weights
from program import SAMPLES

from .control import finish, first_slices


def affine(g, x, width, bias=True):
    y = g.op("MatMul", x, g.constant(g.draw.array("float32", [x.shape[-1], width], max(x.shape[-1], 1) ** -0.5)))
    return g.op("Add", y, g.draw.array("float32", [width])) if bias else y


def gates(g, x, h, count):
    """The sums of `count` gates, from one product or from one for each."""
    units = h.shape[-1]
    if g.draw.chance(0.4):
        return [g.op("Add", affine(g, x, units), affine(g, h, units, bias=False)) for _ in range(count)]
    joined = g.op("Add", affine(g, x, count * units), affine(g, h, count * units, bias=g.draw.chance(0.5)))
    parts = g.ops(count, "Split", joined, split=[units] * count, axis=1)
    g.draw.shuffle(parts)
    return parts


def squash(g, op, x):
    return g.op(g.draw.one_of("Sigmoid", "Tanh", "Relu", "Softsign") if g.draw.chance(0.06) else op, x)


def rnn(g, x, h):
    return [g.op(g.draw.one_of("Tanh", "Tanh", "Relu"), gates(g, x, h, 1)[0])]


def lstm(g, x, h, c):
    enter, forget, leave, candidate = gates(g, x, h, 4)
    forget = g.op("Add", forget, 1) if g.draw.chance(0.3) else forget
    kept = g.op("Mul", squash(g, "Sigmoid", forget), c)
    c = g.op("Add", kept, g.op("Mul", squash(g, "Sigmoid", enter), squash(g, "Tanh", candidate)))
    c = g.op("Clip", c, -1, 1) if g.draw.chance(0.1) else c
    return [g.op("Mul", squash(g, "Sigmoid", leave), squash(g, "Tanh", c)), c]


def gru(g, x, h):
    units = h.shape[-1]
    update, reset = (squash(g, "Sigmoid", gate) for gate in gates(g, x, h, 2))
    if g.draw.chance(0.5):
        recurrent = g.op("Mul", reset, affine(g, h, units))
    else:
        recurrent = affine(g, g.op("Mul", reset, h), units, bias=False)
    candidate = squash(g, "Tanh", g.op("Add", affine(g, x, units), recurrent))
    old, new = (h, candidate) if g.draw.chance(0.8) else (candidate, h)
    return [g.op("Add", g.op("Mul", update, old), g.op("Mul", g.op("Sub", 1, update), new))]


STATES = {rnn: 1, lstm: 2, gru: 1}


def layer(g):
    require(g.depth == 0)
    x = pick(g, ranks=[3], fixed=[2])
    cell = g.draw.choice(list(STATES))
    batch = x.shape[1]
    if batch == 1 and g.draw.chance(0.5):
        # The input then broadcasts over the state.
        batch = size(g, 2, 3)
    elif g.is_dynamic and g.draw.chance(0.3):
        x = new_input(g, "float32", [x.shape[0], sometimes_one(g, batch), x.shape[2]])
    units = g.draw.one_of(2, 4, 8)
    is_fixed = isinstance(batch, int) and g.draw.chance(0.5)
    states = [
        weights(g, batch, units) if is_fixed else new_input(g, "float32", [batch, units]) for _ in range(STATES[cell])
    ]
    arguments = [state.samples for state in states]

    def advance(row, *state):
        results = cell(g, row, *state)
        return [*results, results[0]]

    if g.draw.chance(0.5):
        body = g.body([*arguments, first_slices(x, 0)], lambda *values: advance(values[-1], *values[:-1]))
        return finish(g, "Scan", [*states, x], body, len(states), axis=0, reverse=g.draw.chance(0.3))[::-1]

    def iteration(index, *state):
        with g.supposing_rows(x):
            row = g.op("Gather", x, index)
        return [g.constant(True), *advance(row, *state)]

    body = g.body([[np.array(0, np.int64)] * SAMPLES, *arguments], iteration)
    return finish(g, "Loop", [size_of(g, x, 0), None, *states], body, len(states))


MOVES = {layer: 1}
