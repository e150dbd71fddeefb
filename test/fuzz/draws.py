"""Seeded choices and arrays."""

import random

import numpy as np

# What a graph's last sample is sprinkled with. Both signs are drawn.
WIDE = [0, 1e-8, 1e-5, 1e-3, 1, 5, 9, 17, 30, 60, 87, 100, 1e3, 65504, 1e5, 2**24, 1.7e9]
EXTREMES = {
    "none": [],
    "wide": WIDE,
    "huge": [*WIDE, 1e-30, 1e-20, 1e12, 1e20, 1e30],
    "infinite": [0, 1, 100, np.inf],
    "nan": [0, np.nan],
}
LARGE_INTEGERS = [127, 128, 255, 256, 32767, 65536, 2**24 + 1, 2**31 - 1, 2**31, 2**32 + 5, 2**40 + 1, 2**53 + 1]


class Draws(random.Random):
    def __init__(self, key: str):
        super().__init__(key)
        self.arrays = np.random.default_rng(self.getrandbits(64))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def maybe(self, value, probability: float = 0.5):
        """An operand or attribute that is None is left out."""
        return value if self.chance(probability) else None

    def one_of(self, *choices):
        return self.choice(choices)

    def weighted(self, weights: dict):
        return self.choices(list(weights), list(weights.values()))[0]

    def several(self, count: int, *choices) -> list:
        return self.choices(choices, k=count)

    def axis(self, rank: int) -> int:
        return self.randrange(-rank, rank)

    def subset(self, count: int) -> list[int]:
        return sorted(self.sample(range(count), self.randint(1, count)))

    def shuffled(self, count: int) -> list[int]:
        return self.sample(range(count), count)

    def integers(self, low: int, high: int, shape) -> np.ndarray:
        return np.asarray(self.arrays.integers(low, high, shape))

    def array(self, dtype: str, shape, scale: float = 1.0) -> np.ndarray:
        kind = np.dtype(dtype).kind
        if kind == "f":
            return np.asarray(scale * self.arrays.standard_normal(shape), dtype)
        if kind == "b":
            return self.integers(0, 2, shape).astype(dtype)
        limit = int(9 * scale)
        return self.integers(0 if kind == "u" else -limit, limit + 1, shape).astype(dtype)

    def sprinkle(self, x: np.ndarray, extremes: str) -> np.ndarray:
        if extremes == "none" or x.dtype.kind == "b":
            return x
        if x.dtype.kind == "f":
            values = EXTREMES[extremes]
        else:
            values = [value for value in LARGE_INTEGERS if value <= np.iinfo(x.dtype).max]
        signs = self.arrays.choice([1] if x.dtype.kind == "u" else [1, -1], x.shape)
        special = np.asarray(self.arrays.choice(values, x.shape) * signs).astype(x.dtype)
        return np.where(self.arrays.random(x.shape) < 0.4, special, x)
