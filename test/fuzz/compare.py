"""Holds each element of a result to a tight tolerance, plus what the oracle itself moves when it rounds otherwise."""

from collections import Counter
from collections.abc import Callable

import numpy as np

RELATIVE_TOLERANCE = 1e-5
# A few runs are a small sample of the ways to round.
MARGIN = 2
# Perturbed runs are made only while a difference is unexplained, in these stages.
STAGES = (range(0, 2), range(2, 8), range(8, 40), range(40, 200), range(200, 600))
# Where rounding explains a difference past this share of an element's scale, the element counts as not compared.
ILL_CONDITIONED = 1e-3


class Expectation:
    """The outputs of one call, and how far each element may be from them."""

    def __init__(self, outputs: list[np.ndarray], perturbed: Callable[[range], list] | None = None, spreads=None):
        self.outputs = outputs
        self.spreads = spreads or [np.zeros(x.shape) for x in outputs]
        self.perturbed = perturbed
        self.stages = list(STAGES) if perturbed else []
        # The outputs whose very shape depends on rounding.
        self.undecided = set()

    def problem(self, results: list[np.ndarray], elements: Counter, slack: float = 0) -> str | None:
        """Describes the first difference that rounding does not explain. Counts the elements of a right result."""
        for index, got in enumerate(results):
            while (problem := self.difference(index, got, slack)) and self.stages:
                self.widen()
            if problem:
                return f"output {index}: {problem}"
        for index, got in enumerate(results):
            elements += self.count(index, got)
        return None

    def difference(self, index: int, got: np.ndarray, slack: float) -> str | None:
        want = self.outputs[index]
        if got.dtype != want.dtype:
            return f"dtype {got.dtype}, expected {want.dtype}"
        stacks_nothing = got.size == 0 and want.ndim > 0 and not any(want.shape)
        if index in self.undecided or stacks_nothing:
            return None
        if got.shape != want.shape:
            return f"shape {got.shape}, expected {want.shape}"
        wrong = distance(got, want) > tolerance(want) + slack * scale(want) + MARGIN * self.spreads[index]
        if not wrong.any():
            return None
        first = tuple(np.argwhere(wrong)[0].tolist())
        return f"{got[first]!s} at {list(first)}, expected {want[first]!s} ({wrong.sum()} of {want.size} differ)"

    def widen_fully(self) -> None:
        while self.stages:
            self.widen()

    def widen(self) -> None:
        for run in self.perturbed(self.stages.pop(0)):
            for index, want in enumerate(self.outputs):
                if run is None or run[index].shape != want.shape:
                    self.undecided.add(index)
                    continue
                moved = distance(run[index], want)
                # Rounding alone leaves no digit of such an element, as beside a pole. It may be anything.
                lost = moved > scale(want) / 2
                self.spreads[index] = np.maximum(self.spreads[index], np.where(lost, np.inf, moved))

    def count(self, index: int, got: np.ndarray) -> Counter:
        want = self.outputs[index]
        if index in self.undecided or want.size == 0:
            return Counter({"ill-conditioned": want.size})
        far = int((distance(got, want) > ILL_CONDITIONED * scale(want)).sum())
        return Counter({"agreed": want.size - far, "ill-conditioned": far})


def distance(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    if got.dtype.kind != "f":
        return (got != want).astype(np.float64)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    apart = np.abs(got.astype(np.float64) - want)
    return np.where(same, 0, np.where(np.isnan(apart), np.inf, apart))


def scale(want: np.ndarray) -> np.ndarray | int:
    """The size of each element, or the tensor's typical size if that is more. An integer has no near values."""
    if want.dtype.kind != "f":
        return 0
    if not want.any():
        return 1
    sizes = np.minimum(np.abs(want.astype(np.float64)), np.finfo(want.dtype).max)
    return np.maximum(sizes, np.median(sizes[sizes != 0]))


def tolerance(want: np.ndarray) -> np.ndarray | int:
    if want.dtype.kind != "f":
        return 0
    size = np.abs(np.where(np.isfinite(want), want, 0).astype(np.float64))
    return RELATIVE_TOLERANCE * size + float(np.finfo(np.float32).tiny)
