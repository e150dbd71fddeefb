"""Where ONNX Runtime departs from the specification, which is then the oracle."""

import numpy as np
from program import Step

# From this opset on, its AveragePool divides as the specification says.
SOUND_AVERAGE_POOL = 19


def counts_overhang(step: Step, opset: int) -> bool:
    """The older kernel also counts what `ceil_mode` adds past the padding."""
    both = step.attributes.get("ceil_mode") and step.attributes.get("count_include_pad")
    return step.op == "AveragePool" and bool(both) and opset < SOUND_AVERAGE_POOL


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


def is_wide_integer_op(step: Step, dtype: str) -> bool:
    return step.op in INT64_KERNELS and dtype in ("int64", "uint64")
