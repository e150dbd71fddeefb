"""Ops that rearrange elements, and that both sources have."""

import math

from builder import require
from operands import ANY, indices, like, new_input, pick, size, size_of, vector


def any_tensor(g, lowest_rank=1, highest_rank=6, **options):
    return pick(g, ANY, range(lowest_rank, highest_rank + 1), **options)


def transpose(g):
    x = any_tensor(g, 2)
    return g.op("Transpose", x, perm=g.draw.shuffled(x.rank))


def sizes_of(g, x, axes):
    return [x.shape[axis] if x.is_fixed(axis) else size_of(g, x, axis) for axis in axes]


def merge_axes(g):
    x = any_tensor(g, 2)
    first = g.draw.randrange(x.rank - 1)
    end = g.draw.randint(first + 2, x.rank)
    return g.op("Reshape", x, vector(g, *sizes_of(g, x, range(first)), -1, *sizes_of(g, x, range(end, x.rank))))


def split_axis(g):
    x = any_tensor(g, 1, 5)
    axis = g.draw.randrange(x.rank)
    common = math.gcd(*(sample.shape[axis] for sample in x.samples))
    factor = g.draw.choice([n for n in range(1, 9) if common % n == 0][-2:])
    parts = g.draw.one_of([factor, -1], [-1, factor])
    return g.op("Reshape", x, vector(g, *sizes_of(g, x, range(axis)), *parts, *sizes_of(g, x, range(axis + 1, x.rank))))


def regroup(g):
    x = any_tensor(g, 2)
    return g.op("Reshape", x, vector(g, *sizes_of(g, x, g.draw.shuffled(x.rank))))


def unsqueeze(g):
    x = any_tensor(g, 0, 5)
    return g.op("Unsqueeze", x, axes=[g.draw.axis(x.rank + 1)])


def squeeze(g):
    x = any_tensor(g)
    units = [axis for axis in range(x.rank) if x.shape[axis] == 1]
    require(units)
    return g.op("Squeeze", x, axes=[units[index] for index in g.draw.subset(len(units))])


def concat(g):
    x = any_tensor(g)
    axis = g.draw.axis(x.rank)
    shape = list(x.shape)
    shape[axis] = size(g)
    others = [lambda: x, lambda: like(g, x), lambda: new_input(g, x.dtype, shape)]
    if all(isinstance(length, int) for length in shape):
        others.append(lambda: g.constant(g.draw.array(x.dtype, shape)))
    parts = [x, *(make() for make in g.draw.several(g.draw.randint(1, 2), *others))]
    g.draw.shuffle(parts)
    return g.op("Concat", *parts, axis=axis)


def split(g):
    axis = g.draw.one_of(0, -1, -1)
    x = any_tensor(g, fixed=[axis])
    length = x.shape[axis]
    require(length > 1)
    cuts = sorted(g.draw.sample(range(1, length), min(length - 1, g.draw.randint(1, 2))))
    if length % 2 == 0 and g.draw.chance(0.4):
        cuts = [length // 2]
    lengths = [end - start for start, end in zip([0, *cuts], [*cuts, length], strict=True)]
    return g.ops(len(lengths), "Split", x, split=lengths, axis=axis)


def tile(g):
    x = any_tensor(g)
    return g.op("Tile", x, g.draw.several(x.rank, 1, 1, 2, 3))


def expand(g):
    x = any_tensor(g, 0, 5)
    shape = [g.draw.randint(1, 3) if length == 1 else 1 for length in x.shape]
    other = any_tensor(g)
    leading = g.draw.one_of([], [2], sizes_of(g, other, [0]))
    require(leading + shape)
    return g.op("Expand", x, vector(g, *leading, *shape))


def gather(g):
    x = any_tensor(g)
    axis = g.draw.axis(x.rank)
    shape = [size(g, 1, 4) for _ in range(g.draw.one_of(0, 1, 1, 2))]
    return g.op("Gather", x, indices(g, x.shape[axis], shape, negative=g.source == "onnx"), axis=axis)


MOVES = {
    transpose: 8,
    merge_axes: 3,
    split_axis: 3,
    regroup: 1,
    unsqueeze: 2,
    squeeze: 2,
    concat: 4,
    split: 3,
    tile: 2,
    expand: 2,
    gather: 4,
}
