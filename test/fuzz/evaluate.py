"""Runs a program one op at a time, so that each op's operands and results can be checked or perturbed.

If(condition), with two bodies.
Loop(count?, condition?, *carried): the body takes (index, *carried), and gives (condition, *carried, *stacked).
Scan(*carried, *sliced): the body takes (*carried, *slices), and gives (*carried, *stacked).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from program import Body, Invalid, Step

MOST_ITERATIONS = 24
MOST_INNER_ITERATIONS = 5

Values = dict[str, np.ndarray]
Kernel = Callable[[Step, list], list[np.ndarray]]


@dataclass
class Evaluator:
    kernel: Kernel
    types: dict[str, tuple[str, int]]
    most_iterations: int = MOST_ITERATIONS

    def values(self, body: Body, known: Values) -> Values:
        values = dict(known)
        for step in body.steps:
            values.update(zip(step.results, self.step(step, values), strict=True))
        return values

    def step(self, step: Step, values: Values) -> list[np.ndarray]:
        operands = [values[name] if name else None for name in step.operands]
        if not step.bodies:
            return self.kernel(step, operands)
        run = {"If": self.branch, "Loop": self.loop, "Scan": self.scan}[step.op]
        return run(step, operands, values)

    def call(self, body: Body, arguments: list, outer: Values) -> list[np.ndarray]:
        values = self.values(body, outer | dict(zip(body.parameters, arguments, strict=True)))
        return [values[name] for name in body.results]

    def iterate(self, step: Step, done: int, arguments: list, outer: Values) -> list[np.ndarray]:
        if done == self.most_iterations:
            raise Invalid("a long loop")
        return replace(self, most_iterations=MOST_INNER_ITERATIONS).call(step.bodies[0], arguments, outer)

    def branch(self, step, operands, outer):
        then, otherwise = step.bodies
        return self.call(then if operands[0] else otherwise, [], outer)

    def loop(self, step, operands, outer):
        count, condition, *carried = operands
        going = condition is None or condition
        rows = []
        while going and (count is None or len(rows) < count):
            again, *results = self.iterate(step, len(rows), [np.array(len(rows), np.int64), *carried], outer)
            going = condition is None or again
            rows.append(results[len(carried) :])
            carried = results[: len(carried)]
        return carried + self.stack(rows, step.results[len(carried) :])

    def scan(self, step, operands, outer):
        count = step.attributes["carried"]
        carried = operands[:count]
        order = slice(None, None, -1 if step.attributes["reverse"] else 1)
        sliced = [np.moveaxis(x, step.attributes["axis"], 0)[order] for x in operands[count:]]
        if len({len(x) for x in sliced}) > 1:
            raise Invalid("a scan of tensors that differ in length")
        rows = []
        for slices in zip(*sliced, strict=True):
            results = self.iterate(step, len(rows), [*carried, *map(np.array, slices)], outer)
            carried = results[:count]
            rows.append(results[count:])
        return carried + self.stack(rows[order], step.results[count:])

    def stack(self, rows, names):
        """A loop of no steps cannot tell the shape of a row. Every size is then 0."""
        if not rows:
            return [np.zeros([0] * rank, dtype) for dtype, rank in map(self.types.get, names)]
        columns = list(zip(*rows, strict=True))
        if any(row.shape != column[0].shape for column in columns for row in column):
            raise Invalid("rows that differ in shape")
        return [np.stack(column) for column in columns]
