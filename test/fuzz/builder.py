"""Builds a program while running it on every sample, so each op is chosen from real shapes and is known to work."""

from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from draws import Draws
from evaluate import Evaluator
from oracle import plain_kernel
from program import SAMPLES, Body, Invalid, Program, Size, Step, shape_across

HIGHEST_RANK = 6


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    samples: list[np.ndarray]

    @property
    def dtype(self) -> str:
        return self.samples[0].dtype.name

    @property
    def rank(self) -> int:
        return self.samples[0].ndim

    @property
    def shape(self) -> tuple[Size, ...]:
        return shape_across(self.samples)

    def is_fixed(self, axis: int) -> bool:
        return isinstance(self.shape[axis], int)

    def least(self, axis: int) -> int:
        return min(x.shape[axis] for x in self.samples)


class Builder:
    """The families know it as `g`. Each of their functions is a move, which adds a few ops and returns its results."""

    def __init__(self, source: str, draw: Draws, moves: dict[Callable, float]):
        self.source = source
        self.draw = draw
        self.moves = moves
        self.opset = draw.one_of(9, 11, 12, 13, 13, 14, 16, 17, 17, 18, 18, 19, 20, 21, 22, 23)
        self.is_dynamic = draw.chance(0.55)
        self.has_empty_sample = draw.chance(0.08)
        self.extremes = draw.weighted({"none": 70, "wide": 14, "huge": 6, "infinite": 6, "nan": 4})
        self.sizes = []
        self.inputs = []
        self.constants = {}
        self.types = {}
        self.values = [{} for _ in range(SAMPLES)]
        self.evaluator = Evaluator(plain_kernel(source, self.opset), self.types)
        # The steps of the body in hand, and the values that a move may pick, with the latest last.
        self.steps = []
        self.pool = []
        self.depth = 0
        self.left_out = Counter()

    def program(self, outputs: list[Value]) -> Program:
        main = Body(names_of(self.inputs), tuple(self.steps), names_of(outputs))
        feeds = tuple({x.name: x.samples[index] for x in self.inputs} for index in range(SAMPLES))
        return Program(self.source, self.opset, main, self.constants, self.types, feeds).pruned()

    def grow(self, count: int) -> list[Value]:
        """Makes about this many moves, and gives their results."""
        made = []
        for _ in range(4 * count):
            results = self.attempt(self.draw.weighted(self.moves))
            made += results
            self.pool += [x for x in results if all(any(sample.shape) or x.rank < 2 for sample in x.samples)]
            count -= bool(results)
            if count == 0:
                break
        return made

    def attempt(self, move: Callable) -> list[Value]:
        steps, pool, depth = list(self.steps), list(self.pool), self.depth
        try:
            results = move(self)
            return results if isinstance(results, list) else [results]
        except Invalid as error:
            self.left_out[str(error)] += 1
            self.steps, self.pool, self.depth = steps, pool, depth
            return []

    def body(self, arguments: list[list[np.ndarray]], build: Callable[..., list[Value]]) -> Body:
        """`arguments` has the samples of each parameter in the first iteration."""
        outer_steps, outer_pool = self.steps, self.pool
        parameters = [self.define("p", samples) for samples in arguments]
        self.steps = []
        self.pool = outer_pool + parameters
        self.depth += 1
        results = build(*parameters)
        body = Body(names_of(parameters), tuple(self.steps), names_of(results))
        self.steps, self.pool = outer_steps, outer_pool
        self.depth -= 1
        return body

    @contextmanager
    def supposing_rows(self, x: Value, count: int = 1):
        """Lets a body read this many rows of x. Such a body must not run where x has fewer."""
        enough = [rows if len(rows) >= count else np.ones((count, *rows.shape[1:]), x.dtype) for rows in x.samples]
        self.bind(Value(x.name, enough))
        try:
            yield
        finally:
            self.bind(x)

    def define(self, prefix: str, samples: list[np.ndarray]) -> Value:
        value = Value(f"{prefix}{len(self.types)}", samples)
        self.bind(value)
        return value

    def bind(self, value: Value) -> None:
        if value.rank > HIGHEST_RANK or any(x.ndim != value.rank for x in value.samples):
            raise Invalid("a rank that is high, or differs between calls")
        self.types[value.name] = (value.dtype, value.rank)
        for values, x in zip(self.values, value.samples, strict=True):
            values[value.name] = x

    def constant(self, value, dtype: str | None = None) -> Value:
        array = np.asarray(value).astype(dtype) if dtype else np.asarray(value)
        constant = self.define("c", [array] * SAMPLES)
        self.constants[constant.name] = array
        return constant

    def input_from(self, samples: list[np.ndarray]) -> Value:
        self.inputs.append(self.define("x", samples))
        return self.inputs[-1]

    def op(self, op: str, *operands, **attributes) -> Value:
        return self.step(op, operands, attributes, 1)[0]

    def ops(self, count: int, op: str, *operands, **attributes) -> list[Value]:
        return self.step(op, operands, attributes, count)

    def step(self, op: str, operands, attributes: dict, count: int, bodies=(), types=()) -> list[Value]:
        """A number as an operand takes the dtype of the last value among them, and a list is of int64."""
        dtype = next((x.dtype for x in reversed(operands) if isinstance(x, Value)), None)
        names = [self.operand_name(x, dtype) for x in operands]
        while names and names[-1] is None:
            names.pop()
        results = tuple(f"v{len(self.types) + index}" for index in range(count))
        self.types.update(zip(results, types, strict=False))
        given = {key: value for key, value in attributes.items() if value is not None}
        step = Step(op, tuple(names), results, given, tuple(bodies))
        samples = [self.evaluator.step(step, values) for values in self.values]
        made = [Value(name, list(column)) for name, *column in zip(results, *samples, strict=True)]
        for value in made:
            self.bind(value)
        self.steps.append(step)
        return made

    def operand_name(self, operand, dtype: str | None) -> str | None:
        if operand is None:
            return None
        if isinstance(operand, Value):
            return operand.name
        if isinstance(operand, np.ndarray | np.generic):
            return self.constant(operand).name
        return self.constant(operand, "int64" if isinstance(operand, list) else dtype).name


def names_of(values: list[Value]) -> tuple[str, ...]:
    return tuple(value.name for value in values)


def require(condition) -> None:
    if not condition:
        raise Invalid("no operand that suits it")
