"""Finds the operands of a move among the values so far, or makes new inputs and constants for it."""

import math

import numpy as np
from builder import Builder, Value, require
from program import SAMPLES, Size

FLOAT = ("float32",)
INTEGERS = ("int32", "int64")
NUMBERS = ("float32", "float32", "int32", "int64")
NARROW = ("int8", "uint8", "int16", "uint16", "uint32", "uint64")
ANY = ("float32",) * 8 + ("int32", "int64", "bool", "uint8", "int8", "float16")
# Kernels change their method at multiples of the vector width, and past them.
CHANNELS = (1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32)
MOST_INPUT_ELEMENTS = 8000


def size(g: Builder, low: int = 1, high: int = 6, dynamic: float = 0.35) -> Size:
    """A dynamic size is often one that another input has too."""
    if not (g.is_dynamic and g.draw.chance(dynamic)):
        return g.draw.randint(low, high)
    known = [sizes for sizes in g.sizes if low <= max(min(sizes), 1) and max(sizes) <= high]
    if known and g.draw.chance(0.5):
        return g.draw.choice(known)
    sizes = [g.draw.randint(low, high) for _ in range(SAMPLES)]
    if low == 1 and g.has_empty_sample:
        sizes[g.draw.randrange(SAMPLES)] = 0
    g.sizes.append(tuple(sizes))
    return tuple(sizes)


def shape_in(sample: int, shape) -> list[int]:
    return [size if isinstance(size, int) else size[sample] for size in shape]


def new_input(g: Builder, dtype: str, shape) -> Value:
    """The first sample is ordinary, the second loud, and the third has ties and the graph's extreme values."""
    shapes = [shape_in(sample, shape) for sample in range(SAMPLES)]
    require(max(map(math.prod, shapes)) <= MOST_INPUT_ELEMENTS)
    ordinary = g.draw.array(dtype, shapes[0])
    loud = g.draw.array(dtype, shapes[1], 6)
    tied = g.draw.array(dtype, shapes[2], 2)
    if tied.dtype.kind == "f":
        tied = np.asarray(np.round(2 * tied) / 2, dtype)
    return g.input_from([ordinary, loud, g.draw.sprinkle(tied, g.extremes)])


def existing(g: Builder, suits) -> Value | None:
    """Mostly the latest value that suits, so that ops form chains."""
    found = [x for x in g.pool if suits(x)]
    if not found:
        return None
    return found[-1] if g.draw.chance(0.7) else g.draw.choice(found)


def pick(g: Builder, dtypes=FLOAT, ranks=range(0, 7), fixed=()) -> Value:
    """`fixed` lists the axes whose size has to be known."""
    found = existing(g, lambda x: x.dtype in dtypes and x.rank in ranks and all(map(x.is_fixed, fixed)))
    if found:
        return found
    rank = g.draw.choice([rank for rank in (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6) if rank in ranks])
    shape = [size(g, high=6 if rank < 5 else 3) for _ in range(rank)]
    if 0 < rank < 4 and g.draw.chance(0.3):
        shape[-1] = g.draw.choice(CHANNELS)
    for axis in fixed:
        shape[axis] = max(shape[axis]) if isinstance(shape[axis], tuple) else shape[axis]
    g.pool.append(new_input(g, g.draw.choice(dtypes), shape))
    return g.pool[-1]


def image(g: Builder, channel_axis: int, spatial=(1, 2, 2, 2, 2, 3)) -> Value:
    def suits(x):
        return x.dtype == "float32" and x.rank - 2 in spatial and x.is_fixed(channel_axis) and x.least(channel_axis)

    if found := existing(g, suits):
        return found
    count = g.draw.choice(spatial)
    low = g.draw.one_of(1, 3, 4, 4)
    extent = [size(g, low, {1: 20, 2: 11, 3: 6}[count]) for _ in range(count)]
    channels = g.draw.choice(CHANNELS)
    rest = [channels, *extent] if channel_axis == 1 else [*extent, channels]
    g.pool.append(new_input(g, "float32", [size(g, 1, 2), *rest]))
    return g.pool[-1]


def weights(g: Builder, *shape: int, fan_in: int = 1) -> Value:
    """Now and then they are an input, which takes other kernels."""
    scale = 1 / math.sqrt(max(fan_in, 1))
    if g.draw.chance(0.06):
        return g.input_from([g.draw.array("float32", shape, scale) for _ in range(SAMPLES)])
    return g.constant(g.draw.array("float32", shape, scale))


def broadcasts(a: Value, b: Value) -> bool:
    shapes = [(x.shape[::-1], y.shape[::-1]) for x, y in zip(a.samples, b.samples, strict=True)]
    return all(m == n or 1 in (m, n) for left, right in shapes for m, n in zip(left, right, strict=False))


def partner(g: Builder, x: Value, dtype: str | None = None) -> Value:
    """A value that broadcasts with x."""
    dtype = dtype or x.dtype
    kind = g.draw.weighted({"existing": 4, "scalar": 2, "constant": 3, "input": 2})
    if kind == "existing" and (found := existing(g, lambda y: y is not x and y.dtype == dtype and broadcasts(x, y))):
        return found
    if kind == "scalar":
        return g.constant(g.draw.one_of(0, 1, -1, 2, 3, 0.5, 0.7, -2.5, 6, 7, 0.1, 255), dtype)
    shape = [size if g.draw.chance(0.65) else 1 for size in x.shape[g.draw.randint(0, x.rank) // 2 :]]
    if kind == "constant":
        return g.constant(g.draw.array(dtype, [size if isinstance(size, int) else 1 for size in shape]))
    return new_input(g, dtype, [sometimes_one(g, size) for size in shape])


def sometimes_one(g: Builder, size: Size) -> Size:
    """A size that broadcasts in one call and not in the others."""
    if not (g.is_dynamic and g.draw.chance(0.15)):
        return size
    sizes = [shape_in(sample, [size])[0] for sample in range(SAMPLES)]
    sizes[g.draw.randrange(SAMPLES)] = 1
    return tuple(sizes)


def like(g: Builder, x: Value) -> Value:
    """Another value of the same type."""
    found = existing(g, lambda y: y is not x and y.dtype == x.dtype and y.shape == x.shape)
    return found or new_input(g, x.dtype, x.shape)


def indices(g: Builder, limit: Size, shape, negative: bool = False, dtypes=INTEGERS) -> Value:
    """Integers below `limit`, as a constant or an input."""
    dtype = g.draw.choice(dtypes)
    limits = [shape_in(sample, [limit])[0] for sample in range(SAMPLES)]
    require(min(limits) > 0)

    def draw(high, sample):
        return g.draw.integers(-high if negative else 0, high, shape_in(sample, shape)).astype(dtype)

    if all(isinstance(size, int) for size in shape) and g.draw.chance(0.5):
        return g.constant(draw(min(limits), 0))
    return g.input_from([draw(high, sample) for sample, high in enumerate(limits)])


def size_of(g: Builder, x: Value, axis: int) -> Value:
    return g.op("Gather", g.op("Shape", x), np.int64(axis % x.rank))


def vector(g: Builder, *items: Value | int) -> Value | list[int]:
    """Joins scalars and numbers, as an exporter builds a shape."""
    if not any(isinstance(item, Value) for item in items):
        return list(items)
    parts = [g.op("Unsqueeze", item, axes=[0]) if isinstance(item, Value) else [item] for item in items]
    return g.op("Concat", *parts, axis=0)
