"""A random model as plain data, which a source can run or write and the shrinker can edit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

# How many calls a program is drawn with.
SAMPLES = 3

# A size is a number, or a tuple with its value in each sample.
Size = int | tuple[int, ...]


@dataclass(frozen=True)
class Step:
    """One op. `If`, `Loop` and `Scan` have bodies, and mean the same in every source: see `evaluate.py`."""

    op: str
    operands: tuple[str | None, ...]
    results: tuple[str, ...]
    attributes: dict = field(default_factory=dict)
    bodies: tuple["Body", ...] = ()

    def reads(self) -> set[str]:
        return {name for name in self.operands if name}.union(*(body.reads() for body in self.bodies))


@dataclass(frozen=True)
class Body:
    """Steps that may also read any value of the bodies around them."""

    parameters: tuple[str, ...]
    steps: tuple[Step, ...]
    results: tuple[str, ...]

    def reads(self) -> set[str]:
        return set(self.results).union(*(step.reads() for step in self.steps))

    def walk(self) -> Iterator[Step]:
        for step in self.steps:
            yield step
            for body in step.bodies:
                yield from body.walk()

    def pruned(self) -> "Body":
        """Without the steps that no result needs."""
        needed = set(self.results)
        kept = []
        for step in reversed(self.steps):
            if needed.intersection(step.results):
                kept.append(replace(step, bodies=tuple(body.pruned() for body in step.bodies)))
                needed |= kept[-1].reads()
        return replace(self, steps=tuple(reversed(kept)))


@dataclass(frozen=True)
class Program:
    source: str
    # The opset of an ONNX source.
    opset: int
    main: Body
    constants: dict[str, np.ndarray]
    # The dtype and the rank of every value.
    types: dict[str, tuple[str, int]]
    # The inputs of each call. A size that differs between them is dynamic.
    feeds: tuple[dict[str, np.ndarray], ...]

    def input_shape(self, name: str) -> tuple[Size, ...]:
        return shape_across([feed[name] for feed in self.feeds])

    def is_dynamic(self) -> bool:
        return any(isinstance(size, tuple) for name in self.main.parameters for size in self.input_shape(name))

    def has_empty_input(self) -> bool:
        return any(x.size == 0 for feed in self.feeds for x in feed.values())

    def pruned(self) -> "Program":
        """Without the steps, inputs and constants that no output needs."""
        main = self.main.pruned()
        read = main.reads()
        inputs = tuple(name for name in main.parameters if name in read)
        return replace(
            self,
            main=replace(main, parameters=inputs),
            constants={name: array for name, array in self.constants.items() if name in read},
            feeds=tuple({name: feed[name] for name in inputs} for feed in self.feeds),
        )


def shape_across(samples: list[np.ndarray]) -> tuple[Size, ...]:
    axes = zip(*(sample.shape for sample in samples), strict=True)
    return tuple(sizes[0] if len(set(sizes)) == 1 else sizes for sizes in axes)


def output_name(index: int) -> str:
    return f"y{index}"


class Invalid(Exception):
    """The source does not define what a program gives, so the program is of no use."""
