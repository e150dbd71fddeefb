"""The values for which a user has to pass a flag, by the library's name for it and the targets that need it."""

import numpy as np
from program import Step
from undefined import floats, is_named

EXTREMES_IF_SATURATING = "allowExtremes where a runtime saturates"

LARGEST_LOGIT = 2.0**88
LARGEST_ROOT = 2.0**63
POLES = {"Div", "Reciprocal", "Log", "math.rsqrt", "ReduceLogSum"}


def squashes_huge_logit(step, operands):
    """One step cannot tell whether a sigmoid is that of a swish."""
    if step.op not in ("Sigmoid", "nn.silu"):
        return False
    return any((np.isfinite(x) & (np.abs(x) > LARGEST_LOGIT)).any() for x in floats(operands) if x.dtype != np.float16)


def pools_negative_infinity(step, operands):
    return step.op in ("MaxPool", "nn.max_pool", "nn.pool") and np.isneginf(operands[0]).any()


def scales_infinity(step, operands):
    return step.op == "PRelu" and np.isinf(operands[0]).any()


def squares_huge_value(step, operands):
    return is_named(step, "norm") and any((np.abs(x.astype(np.float64)) > LARGEST_ROOT).any() for x in floats(operands))


def overflows(step: Step, operands: list, results: list[np.ndarray]) -> bool:
    """An infinity that the model does not show, as it does with a mask, a pole or an exponential."""
    given = floats(operands)
    if any(np.isinf(x).any() for x in given) or not any(np.isinf(y).any() for y in floats(results)):
        return False
    meets_pole = step.op in POLES and any((x == 0).any() for x in given)
    return not meets_pole and step.op != "Exp"


def options_for(step: Step, operands: list, results: list[np.ndarray]) -> set[str]:
    needed = set()
    if any(x.size == 0 for x in [*operands, *results] if x is not None):
        needed.add("allowEmpty")
    if pools_negative_infinity(step, operands):
        needed.add("allowExtremes")
    if scales_infinity(step, operands):
        needed.add("allowExtremes in onnx")
    if squashes_huge_logit(step, operands) or squares_huge_value(step, operands) or overflows(step, operands, results):
        needed.add(EXTREMES_IF_SATURATING)
    return needed
