"""The inputs of a graph of op cases. A dimension is a number, or a letter that takes each of several sizes."""

import numpy as np
import tensorflow as tf

SIZES = [
    {"n": 2, "m": 3, "t": 6, "h": 9, "w": 12},
    {"n": 3, "m": 1, "t": 11, "h": 14, "w": 7},
    {"n": 1, "m": 4, "t": 5, "h": 8, "w": 8},
]


class Inputs:
    """Makes placeholders on demand. Equal requests share one, unless their `key` differs."""

    def __init__(self):
        self.made = {}
        self.random = np.random.default_rng(0)

    def placeholder(self, kind, dims, dtype, draw):
        if (kind, dims, dtype) not in self.made:
            shape = [None if isinstance(dim, str) else dim for dim in dims]
            tensor = tf.compat.v1.placeholder(dtype, shape, name=f"in{len(self.made)}")
            self.made[kind, dims, dtype] = tensor, draw
        return self.made[kind, dims, dtype][0]

    def floats(self, *dims, low=-2.0, high=2.0, key=0, dtype="float32"):
        return self.placeholder(("floats", low, high, key), dims, dtype, lambda r, s: r.uniform(low, high, s))

    def ints(self, *dims, low=-9, high=10, key=0, dtype="int32"):
        return self.placeholder(("ints", low, high, key), dims, dtype, lambda r, s: r.integers(low, high, s))

    def among(self, values, *dims, key=0, dtype="float32"):
        return self.placeholder(("among", repr(values), key), dims, dtype, lambda r, s: r.choice(values, s))

    def bools(self, *dims, key=0):
        return self.among([False, True], *dims, key=key, dtype="bool")

    def given(self, value, dtype="int32"):
        """An input that always holds `value`, which the converter therefore cannot see."""
        return self.placeholder(("given", repr(value)), np.shape(value), dtype, lambda r, s: value)

    def weights(self, *shape, low=-1.0, high=1.0):
        return tf.constant(self.random.uniform(low, high, shape), tf.float32)

    def feed(self, sizes):
        return {
            tensor.op.name: np.asarray(draw(self.random, [sizes.get(dim, dim) for dim in dims]), dtype)
            for (_, dims, dtype), (tensor, draw) in self.made.items()
        }
