"""Where ONNX Runtime departs from the specification, which is then the oracle."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from program import Step

# From this opset on, its AveragePool divides as the specification says.
SOUND_AVERAGE_POOL = 19


@dataclass(frozen=True)
class Departure:
    # Takes the step, the dtype of its first operand, and the opset.
    applies: Callable[[Step, str, int], bool]
    # Takes a function that runs a step in ONNX Runtime, and its arguments: the step, the operands and the opset.
    specified: Callable[..., list[np.ndarray]]


def counts_overhang(step, _dtype, opset):
    """The older kernel also counts what `ceil_mode` adds past the padding."""
    both = step.attributes.get("ceil_mode") and step.attributes.get("count_include_pad")
    return step.op == "AveragePool" and both and opset < SOUND_AVERAGE_POOL


def by_newer_kernel(run, step, operands, _opset):
    return run(step, operands, SOUND_AVERAGE_POOL)


def truncates_float16(step, dtype, _opset):
    return step.op == "QuantizeLinear" and dtype == "float16"


def by_float32_kernel(run, step, operands, opset):
    x, scale, zero = operands
    return run(step, [x.astype(np.float32), scale.astype(np.float32), zero], opset)


def wraps_padding(step, _dtype, _opset):
    """Where the padding is longer than the axis, the kernel reads past the tensor."""
    return step.op == "Pad" and step.attributes.get("mode") == "wrap"


def by_numpy_wrap(run, step, operands, opset):
    x, pads, *rest = operands
    is_plain = x.size > 0 and (pads >= 0).all() and all(operand is None for operand in rest)
    return [np.pad(x, pads.reshape(2, -1).T, "wrap")] if is_plain else run(step, operands, opset)


def shifts_by_zero(step, _dtype, _opset):
    """Behind an infinite term it takes 0 for the largest, and the exponentials of the others underflow."""
    return step.op == "ReduceLogSumExp"


def by_numpy_logaddexp(run, step, operands, opset):
    [x] = operands
    if not np.isinf(x).any():
        return run(step, operands, opset)
    return [np.asarray(reduction(np.logaddexp.reduce)(x, **step.attributes))]


def reduction(function):
    return lambda x, axes=None, keepdims=1: function(x, axes and tuple(axes), keepdims=bool(keepdims), dtype=x.dtype)


# Its kernels for int64 misorder values past 32 bits, or go through float64.
INT64_KERNELS = {
    "Max": np.maximum,
    "Min": np.minimum,
    "Clip": np.clip,
    "Sign": np.sign,
    "ReduceMax": reduction(np.maximum.reduce),
    "ReduceMin": reduction(np.minimum.reduce),
    "ReduceSum": reduction(np.add.reduce),
    "ReduceProd": reduction(np.multiply.reduce),
    "Pow": np.power,
    "Mod": lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.mod(a, b),
}


def loses_wide_integers(step, dtype, _opset):
    return step.op in INT64_KERNELS and dtype in ("int64", "uint64")


def by_numpy(run, step, operands, opset):
    if operands[0].size == 0:
        return run(step, operands, opset)
    return [np.asarray(INT64_KERNELS[step.op](*operands, **step.attributes))]


DEPARTURES = [
    Departure(counts_overhang, by_newer_kernel),
    Departure(truncates_float16, by_float32_kernel),
    Departure(wraps_padding, by_numpy_wrap),
    Departure(shifts_by_zero, by_numpy_logaddexp),
    Departure(loses_wide_integers, by_numpy),
]


def departure_of(step: Step, dtype: str, opset: int) -> Departure | None:
    return next((departure for departure in DEPARTURES if departure.applies(step, dtype, opset)), None)


def has_no_terms(step: Step, operands: list) -> bool:
    """The kernel may leave it unwritten. As a `Departure`, this would spare all products the whole-model check."""
    return step.op == "MatMul" and operands[0].shape[-1] == 0
