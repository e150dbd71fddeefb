"""ONNX's slices, gathers, scatters and searches."""

import numpy as np
from builder import require
from operands import NUMBERS, indices, new_input, partner, pick, size, vector

from .shapes import any_tensor
from .sizes import computed

FAR = 2**63 - 1
INT64 = ("int64",)


def strided_slice(g):
    x = any_tensor(g)
    axes = g.draw.subset(x.rank)[:2]
    steps = g.draw.several(len(axes), 1, 1, 1, 2, 3, -1, -1, -2)
    bounds = [(g.draw.one_of(0, 0, 1, 2, -2, -3, -100), g.draw.one_of(FAR, FAR, 2**31, -1, 3, 4, 100)) for _ in axes]
    bounds = [
        (g.draw.one_of(-1, 2, 100), g.draw.one_of(-FAR, 0, -4)) if step < 0 else pair
        for pair, step in zip(bounds, steps, strict=True)
    ]
    starts, ends = map(list, zip(*bounds, strict=True))
    return keep_if_filled(g, g.op("Slice", x, starts, ends, axes, steps))


def computed_slice(g):
    x = any_tensor(g)
    bound = computed(g) if g.draw.chance(0.6) else indices(g, 4, [], negative=True, dtypes=INT64)
    start, end = g.draw.one_of((0, bound), (bound, FAR), (bound, g.op("Add", bound, 2)))
    y = g.op("Slice", x, vector(g, start), vector(g, end), [g.draw.axis(x.rank)], [g.draw.one_of(1, 1, 2)])
    return keep_if_filled(g, y)


def keep_if_filled(g, y):
    """Empty tensors would otherwise be the rule, and they test little."""
    require(all(sample.size for sample in y.samples) or g.draw.chance(0.15))
    return y


def pad(g):
    x = any_tensor(g)
    mode = g.draw.one_of("constant", "constant", "edge", "reflect")
    choices = (0, 0, 1, 2, -1) if mode == "constant" else (0, 0, 1)
    value = g.draw.maybe(g.draw.one_of(0, 1, 7)) if mode == "constant" else None
    return keep_if_filled(g, g.op("Pad", x, g.draw.several(2 * x.rank, *choices), value, mode=mode))


def flatten(g):
    x = any_tensor(g)
    return g.op("Flatten", x, axis=g.draw.randint(0, x.rank))


def reshape_by_zeros(g):
    x = any_tensor(g, 2)
    return g.op("Reshape", x, [0] * g.draw.randint(1, x.rank - 1) + g.draw.one_of([-1], [-1, 1]))


def gather_elements(g):
    x = any_tensor(g)
    axis = g.draw.axis(x.rank)
    shape = list(x.shape)
    shape[axis] = size(g)
    return g.op("GatherElements", x, indices(g, x.shape[axis], shape, negative=True), axis=axis)


def gather_nd(g):
    x = any_tensor(g)
    batch = g.draw.randint(0, min(1, x.rank - 1))
    depth = g.draw.randint(1, x.rank - batch)
    limit = min(x.least(axis) for axis in range(batch, batch + depth))
    positions = indices(g, limit, [*x.shape[:batch], size(g), depth], negative=True, dtypes=INT64)
    return g.op("GatherND", x, positions, batch_dims=batch or None)


def scatter(g):
    """Without a reduction the positions have to differ."""
    x = pick(g, NUMBERS, range(1, 5))
    reduction = g.draw.one_of(None, None, "add", "mul", "max", "min")
    rows = (
        g.draw.sample(range(-x.least(0), 0), min(x.least(0), 3))
        if g.draw.chance(0.3)
        else g.draw.shuffled(x.least(0))[:3]
    )
    require(rows)
    rows = np.array(rows + rows[:1] if reduction else rows)
    updates = new_input(g, x.dtype, [len(rows), *x.shape[1:]])
    if g.draw.chance(0.5):
        return g.op(
            "ScatterND", x, constant_or_input(g, [rows[:, None]] * len(x.samples)), updates, reduction=reduction
        )
    column = rows.reshape([-1] + [1] * (x.rank - 1))
    positions = constant_or_input(g, [np.broadcast_to(column, y.shape).copy() for y in updates.samples])
    return g.op("ScatterElements", x, positions, updates, reduction=reduction)


def constant_or_input(g, samples):
    is_fixed = len({x.shape for x in samples}) == 1
    return g.constant(samples[0]) if is_fixed and g.draw.chance(0.5) else g.input_from(samples)


def arg_extreme(g):
    x = pick(g, NUMBERS, range(1, 7))
    attributes = {"keepdims": g.draw.randint(0, 1), "select_last_index": g.draw.maybe(1, 0.3)}
    return g.op(g.draw.one_of("ArgMax", "ArgMin"), x, axis=g.draw.axis(x.rank), **attributes)


def top_k(g):
    x = pick(g, NUMBERS, range(1, 6))
    axis = g.draw.axis(x.rank)
    require(x.least(axis))
    return g.ops(2, "TopK", x, [g.draw.randint(1, x.least(axis))], axis=axis, largest=g.draw.maybe(0, 0.3))


def one_hot(g):
    positions = indices(g, 6, [size(g) for _ in range(g.draw.randint(1, 2))], negative=True, dtypes=INT64)
    values = np.float32(g.draw.one_of([0, 1], [-1, 2.5]))
    return g.op("OneHot", positions, np.int64(g.draw.randint(3, 7)), values, axis=g.draw.axis(positions.rank + 1))


def triangle(g):
    return g.op("Trilu", any_tensor(g, 2), g.draw.maybe(np.int64(g.draw.randint(-2, 2))), upper=g.draw.randint(0, 1))


def non_zero(g):
    return g.op("NonZero", g.op("Greater", pick(g, ranks=range(1, 5)), 0))


def compress(g):
    x = any_tensor(g)
    axis = g.draw.axis(x.rank)
    return g.op("Compress", x, new_input(g, "bool", [x.shape[axis]]), axis=axis)


def unique(g):
    return g.ops(4, "Unique", pick(g, ("int64", "float32"), [1]), sorted=g.draw.randint(0, 1))


def reverse_sequence(g):
    x = any_tensor(g, 2)
    time = g.draw.randint(0, 1)
    lengths = g.op("Add", indices(g, x.shape[time], [x.shape[1 - time]], dtypes=INT64), 1)
    return g.op("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


def shift_bits(g):
    x = pick(g, ("uint8", "uint32", "uint64"))
    distance = g.op("Mod", partner(g, x), 8)
    return g.op("BitShift", x, distance, direction=g.draw.one_of("LEFT", "RIGHT"))


MOVES = {
    strided_slice: 6,
    computed_slice: 4,
    pad: 3,
    flatten: 1,
    reshape_by_zeros: 1,
    gather_elements: 2,
    gather_nd: 2,
    scatter: 3,
    arg_extreme: 3,
    top_k: 2,
    one_hot: 1,
    triangle: 1,
    non_zero: 0.7,
    compress: 0.7,
    unique: 0.5,
    reverse_sequence: 0.7,
    shift_bits: 0.5,
}
