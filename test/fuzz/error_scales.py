"""What each op's rounding error is proportional to. For an op that is not listed, that is the size of its result."""

import numpy as np
from program import Step
from undefined import is_weighted_sum

# The runtimes hold a sum with a term near 1 to two units in its last place, which is this share of the noise.
NEAR_ONE = 1 / 8
# The noise on this much reaches past the smallest normal float32. Below that, TensorFlow flushes the noise too.
NEAR_UNDERFLOW = 2.0**-106


def is_whole(x: np.ndarray) -> np.ndarray:
    return x == np.floor(x)


def of_sum(_step, operands, result):
    """Whole numbers, such as sizes, add exactly in any order."""
    a, b = (x.astype(np.float64) for x in operands)
    terms = np.abs(a) + np.abs(b)
    return np.where(is_whole(a) & is_whole(b) & (terms < 2 ** np.finfo(result.dtype).nmant), 0, terms)


def of_product(step, operands, result):
    a, b = (x.astype(np.float64) for x in operands)
    exact = a * b if step.op == "Mul" else a / b
    return np.where((exact == result) & is_whole(result), 0, underflowing(step, operands, result))


def with_term_near_one(_step, _operands, result):
    return np.abs(result) + NEAR_ONE


def logarithm_of_sum(_step, _operands, result):
    """The sum's relative error becomes an absolute one."""
    return np.abs(result) + 1


def gated(_step, operands, result):
    return np.abs(result) + NEAR_ONE * np.abs(operands[0])


def underflowing(_step, _operands, result):
    """Either side may have flushed a subnormal result or term to zero."""
    return np.abs(result.astype(np.float64)) + NEAR_UNDERFLOW


def root_underflowing(step, _operands, result):
    """The same of the powers under a root. The noise, which is 2^-19 of the scale, reaches past the root of 2^-124."""
    return np.abs(result.astype(np.float64)) + 2.0 ** (19 - 124 / (step.attributes.get("p") or 2))


def gate_underflowing(_step, operands, result):
    """A subnormal gate may be flushed before the operand multiplies it. Below -104, the gate is 0 in any case."""
    return np.abs(result.astype(np.float64)) + NEAR_UNDERFLOW * np.minimum(np.abs(operands[0].astype(np.float64)), 104)


def recurrent(_step, operands, result):
    """A gate's error is absolute, and it multiplies the state. ONNX Runtime's sigmoid here can be as low as -5e-7."""
    states = [np.abs(state).max() for state in operands[5:7] if state is not None]
    # Behind a ReLU, the states of later steps have no bound either.
    return np.abs(result) + max([1, *states, np.abs(result).max(initial=0)]) / 2


def instance_norm(_step, operands, result):
    """ONNX Runtime scales the data and the mean before it subtracts them."""
    x = operands[0]
    return np.abs(result) + np.abs(x) / np.sqrt(x.var(tuple(range(2, x.ndim)), keepdims=True) + 1e-5)


def resampled(step, operands, result):
    """A rounded position shifts weight between neighbours, however small their mean is."""
    if "nearest" in step.attributes.get("mode", step.attributes.get("method", "")).lower():
        return np.abs(result)
    return np.abs(result) + np.abs(operands[0]).max(initial=0)


OPS = {
    of_sum: "Add Sub",
    of_product: "Mul Div",
    with_term_near_one: "Sigmoid HardSigmoid Elu Selu Celu Sin Cos math.lgamma",
    logarithm_of_sum: "LogSoftmax ReduceLogSumExp math.cumulative_logsumexp "
    "nn.sparse_softmax_cross_entropy_with_logits",
    gated: "Gelu HardSwish nn.gelu nn.silu",
    underflowing: "Exp Softmax Softplus math.erfc math.log_sigmoid ReduceSumSquare ReduceSum CumSum "
    "math.reduce_variance",
    root_underflowing: "ReduceL2 LpPool GlobalLpPool norm math.reduce_std",
    gate_underflowing: "Mish",
    recurrent: "LSTM GRU RNN",
    instance_norm: "InstanceNormalization",
    resampled: "Resize Upsample GridSample RoiAlign image.resize image.crop_and_resize resize_v1",
}
SCALES = {op: scale for scale, ops in OPS.items() for op in ops.split()}


def error_scale(step: Step, operands: list, result: np.ndarray) -> np.ndarray:
    if step.op in SCALES:
        return SCALES[step.op](step, operands, result)
    return underflowing(step, operands, result) if is_weighted_sum(step) else np.abs(result)
