"""TensorFlow's slices, gathers, scatters, segments and searches."""

import numpy as np
from builder import require
from operands import INTEGERS, NUMBERS, indices, like, new_input, pick, size, vector

from .onnx_indexing import keep_if_filled
from .shapes import any_tensor
from .sizes import computed, small

SLICES = [
    *(slice(None), slice(None), slice(1, None), slice(None, -1), slice(-2, None), slice(1, 100), slice(None, 2)),
    *(slice(None, None, 2), slice(None, None, -1), slice(-2, None, -2), slice(3, 0, -1), slice(1, None, 3)),
    *(0, -1, None),
]


def index(g):
    x = any_tensor(g)
    key = g.draw.several(g.draw.randint(1, x.rank), *SLICES)
    if g.draw.chance(0.3):
        key.insert(g.draw.randint(0, len(key)), ...)
    return keep_if_filled(g, g.op("index", x, key=key))


def computed_index(g):
    x = any_tensor(g)
    bound = computed(g) if g.draw.chance(0.6) else indices(g, 3, [], negative=True)
    item = g.draw.one_of("?", slice("?", None), slice(None, "?"), slice("?", None, -1), slice(None, "?", 2))
    return keep_if_filled(g, g.op("index", x, bound, key=g.draw.one_of([item], [..., item])))


def stack(g):
    x = any_tensor(g, 0, 5)
    return g.op("stack", x, like(g, x), axis=g.draw.axis(x.rank + 1))


def unstack(g):
    x = any_tensor(g, fixed=[-1])
    require(0 < x.shape[-1] <= 4)
    return g.ops(x.shape[-1], "unstack", x, num=x.shape[-1], axis=-1)


def reorder(g):
    x = any_tensor(g)
    if g.draw.chance(0.5):
        return g.op("reverse", x, axis=g.draw.subset(x.rank))
    return g.op("roll", x, shift=g.draw.randint(-7, 7), axis=g.draw.axis(x.rank))


def repeat(g):
    x = any_tensor(g, 1, 4)
    return g.op("repeat", x, repeats=g.draw.randint(1, 3), axis=g.draw.randrange(x.rank))


def batch_gather(g):
    x = any_tensor(g, 2, 5)
    axis = g.draw.randint(1, x.rank - 1)
    batch = g.draw.randint(1, axis)
    return g.op("gather", x, indices(g, x.shape[axis], [*x.shape[:batch], size(g)]), axis=axis, batch_dims=batch)


def positions_in(g, x):
    depth = g.draw.randint(1, x.rank)
    return indices(g, min(map(x.least, range(depth))), [size(g), depth])


def gather_nd(g):
    x = any_tensor(g)
    return g.op("gather_nd", x, positions_in(g, x))


def scatter(g):
    x = pick(g, NUMBERS, range(1, 5))
    positions = positions_in(g, x)
    updates = new_input(g, x.dtype, [positions.shape[0], *x.shape[positions.shape[1] :]])
    return g.op(f"tensor_scatter_nd_{g.draw.one_of('add', 'sub', 'max', 'min')}", x, positions, updates)


def segments(g):
    x = pick(g, NUMBERS, range(1, 4))
    op = f"math.unsorted_segment_{g.draw.one_of('sum', 'sum', 'max', 'min', 'prod')}"
    return g.op(op, x, indices(g, 3, [x.shape[0]], negative=True), num_segments=4)


def arg_extreme(g):
    x = pick(g, NUMBERS, range(1, 6))
    return g.op(g.draw.one_of("argmax", "argmin"), x, axis=g.draw.axis(x.rank), output_type=g.draw.maybe("int32"))


def top_k(g):
    x = pick(g, NUMBERS, range(1, 5))
    require(x.least(-1))
    if g.draw.chance(0.3):
        return g.op("sort", x, axis=g.draw.axis(x.rank), direction=g.draw.maybe("DESCENDING"))
    return g.ops(2, "math.top_k", x, k=g.draw.randint(1, x.least(-1)))


def one_hot(g):
    positions = indices(g, 6, [size(g) for _ in range(g.draw.randint(0, 2))], negative=True)
    return g.op("one_hot", positions, depth=g.draw.randint(1, 6), axis=g.draw.randint(-1, positions.rank))


def mask(g):
    x = any_tensor(g, 1, 4)
    flags = new_input(g, "bool", x.shape[: g.draw.randint(1, x.rank)])
    return g.op("boolean_mask", x, flags) if g.draw.chance(0.7) else g.op("where", flags)


def band(g):
    return g.op("linalg.band_part", any_tensor(g, 2), num_lower=g.draw.randint(-1, 1), num_upper=g.draw.randint(-1, 1))


def reverse_sequence(g):
    x = any_tensor(g, 2)
    batch, time = g.draw.sample(range(x.rank), 2)
    return g.op("reverse_sequence", x, indices(g, x.shape[time], [x.shape[batch]]), seq_axis=time, batch_axis=batch)


def search(g):
    edges = np.sort(np.round(g.draw.array("float32", [1, 5], 2)))
    values = g.op("Reshape", pick(g), [1, -1])
    return g.op("searchsorted", edges, values, side=g.draw.one_of("left", "right"))


def computed_pad(g):
    x = any_tensor(g, 1, 4)
    paddings = g.op("Reshape", vector(g, *[0] * (2 * x.rank - 1), small(g)), [x.rank, 2])
    return g.op("pad", x, paddings)


def diagonal(g):
    op = g.draw.one_of("linalg.diag", "linalg.diag_part")
    return g.op(op, pick(g, NUMBERS, range(2, 4)), k=g.draw.one_of(0, 0, 1, -1))


def unique(g):
    return g.ops(3, "unique_with_counts", pick(g, INTEGERS, [1]))


def frames(g):
    x = pick(g, ranks=range(1, 4))
    attributes = {"frame_length": g.draw.randint(1, 5), "frame_step": g.draw.randint(1, 3)}
    return keep_if_filled(g, g.op("signal.frame", x, pad_end=g.draw.chance(0.5), **attributes))


MOVES = {
    index: 8,
    computed_index: 4,
    stack: 2,
    unstack: 1,
    reorder: 2,
    repeat: 1,
    batch_gather: 2,
    gather_nd: 2,
    scatter: 2,
    segments: 2,
    arg_extreme: 2,
    top_k: 2,
    one_hot: 1,
    mask: 1,
    band: 1,
    reverse_sequence: 1,
    search: 0.5,
    computed_pad: 1,
    diagonal: 1,
    unique: 0.5,
    frames: 1,
}
