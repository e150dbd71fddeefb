"""What a program should give: the results of its source's own kernels, with no optimiser between them."""

from typing import NamedTuple

import needs
import numpy as np
import undefined
from evaluate import Evaluator, Kernel, Values
from program import Invalid, Program
from rounding import Perturbation
from sources import SOURCES


def plain_kernel(source: str, opset: int) -> Kernel:
    def kernel(step, operands):
        undefined.check_operands(step, operands)
        results = SOURCES[source].run_op(step, operands, opset)
        undefined.check_results(step, operands, results)
        return results

    return kernel


def perturbed_kernel(program: Program, run: int) -> Kernel:
    perturbation = Perturbation(run, program.constants)

    def kernel(step, operands):
        if undefined.divides_integer_badly(step, operands):
            raise Invalid("integer division by zero")
        results = SOURCES[program.source].run_op(step, perturbation.operands(step, operands), program.opset)
        return perturbation.results(step, operands, results)

    return kernel


def all_values(program: Program) -> list[Values]:
    """Every value of the main body, in each sample."""
    evaluator = Evaluator(plain_kernel(program.source, program.opset), program.types)
    return [evaluator.values(program.main, program.constants | feed) for feed in program.feeds]


def needs_int64(program: Program) -> bool:
    """Whether an input or a computed value does not fit in 32 bits."""
    wide = (
        x
        for values in all_values(program)
        for name, x in values.items()
        if x.dtype == np.int64 and name not in program.constants
    )
    return any((x != x.astype(np.int32)).any() for x in wide)


def divides_past_int32(program: Program) -> bool:
    """Cut to 32 bits, a divisor may be 0, or a quotient may overflow. Either stops the process."""
    divides = any(step.op in undefined.INTEGER_DIVISIONS for step in program.main.walk())
    return divides and needs_int64(program)


def needs_int64_or_infinity(program: Program) -> bool:
    """A shader's arithmetic on infinity and NaN is the driver's choice."""
    floats = (x for values in all_values(program) for x in values.values() if x.dtype.kind == "f")
    return needs_int64(program) or not all(np.isfinite(x).all() for x in floats)


class Call(NamedTuple):
    outputs: list[np.ndarray]
    # The options that the values on the way call for.
    needs: set[str]


def watched_call(program: Program, feed: dict) -> Call:
    kernel = plain_kernel(program.source, program.opset)
    needed = {"allowEmpty"} if program.has_empty_input() else set()
    if any(np.isinf(x).any() for x in undefined.floats(feed.values())):
        needed.add(needs.EXTREMES_IF_SATURATING)

    def watching(step, operands):
        results = kernel(step, operands)
        needed.update(needs.options_for(step, operands, results))
        return results

    values = Evaluator(watching, program.types).values(program.main, program.constants | feed)
    return Call([values[name] for name in program.main.results], needed)


def calls(program: Program) -> list[Call]:
    return [watched_call(program, feed) for feed in program.feeds]


def perturbed_outputs(program: Program, sample: int, runs: range) -> list[list[np.ndarray] | None]:
    """None stands for a run that rounding alone made fail."""
    inputs = [program.feeds[sample][name] for name in program.main.parameters]

    def attempt(run):
        evaluator = Evaluator(perturbed_kernel(program, run), program.types)
        try:
            return evaluator.call(program.main, inputs, program.constants)
        except Invalid:
            return None

    return [attempt(run) for run in runs]


def write(program: Program, path: str) -> list[list[np.ndarray]] | None:
    """Saves the model, and gives what the source's runtime makes of it as a whole, unless that is known to be wrong."""
    return SOURCES[program.source].write(program, path)
