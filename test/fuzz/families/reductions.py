"""Reductions and running sums that both sources have."""

from operands import FLOAT, NUMBERS, pick

OF_NUMBERS = "ReduceSum ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd".split()
OF_FLOATS = {
    "onnx": "ReduceMean ReduceLogSumExp ReduceL2 ReduceL1 ReduceSumSquare".split(),
    "tensorflow": "ReduceMean ReduceLogSumExp ReduceL2".split(),
}


def reduce(g, op, dtypes):
    x = pick(g, dtypes, range(1, 7))
    axes = [axis - g.draw.one_of(0, x.rank) for axis in g.draw.subset(x.rank)[: g.draw.randint(1, 3)]]
    return g.op(op, x, axes=g.draw.maybe(axes, 0.9), keepdims=g.draw.randint(0, 1))


def reduce_numbers(g):
    return reduce(g, g.draw.choice(OF_NUMBERS), g.draw.one_of(FLOAT, NUMBERS))


def reduce_floats(g):
    return reduce(g, g.draw.choice(OF_FLOATS[g.source]), FLOAT)


def softmax(g):
    x = pick(g, ranks=range(1, 7))
    return g.op(g.draw.one_of("Softmax", "LogSoftmax"), x, axis=g.draw.axis(x.rank))


def running_sum(g):
    x = pick(g, NUMBERS, range(1, 7))
    return g.op("CumSum", x, axis=g.draw.axis(x.rank), exclusive=g.draw.randint(0, 1), reverse=g.draw.randint(0, 1))


MOVES = {reduce_numbers: 6, reduce_floats: 3, softmax: 3, running_sum: 1.5}
