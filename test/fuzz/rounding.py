"""How far a right conversion may round each op differently from the source.

A perturbed run moves every op by that much. How far an output then moves is what rounding can explain, be it through
cancellation or across a discontinuity. Inputs, constants and the ops that never round are left alone.
"""

import numpy as np
from compare import saturated
from program import Step
from undefined import MOVES, TESTS

# 16 units in the last place of float32, which float64 is held to as well; 2 of float16, whose ops compute in float32.
NOISE = {"float16": 2.0**-9, "float32": 2.0**-19, "float64": 2.0**-19}
# A constant past this is added for the sake of how it rounds or cancels, and may not be moved past other ops.
LARGE_SHIFT = 1000

NEVER_ROUND = MOVES | TESTS | {
    *("Cast", "Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Relu", "Clip", "Min", "Max", "Mod", "ThresholdedRelu"),
    *("MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "TopK", "Hardmax", "OneHot"),
    *("NonZero", "Unique", "MaxUnpool", "EyeLike", "DequantizeLinear"),
    *("nn.relu6", "nn.max_pool", "math.floordiv", "math.floormod", "truncatemod", "math.rint", "sort", "argsort"),
    *("argmax", "argmin", "math.top_k", "one_hot", "searchsorted", "where", "image.extract_patches"),
}  # fmt: skip
PRODUCTS = {"Mul": np.multiply, "Div": np.divide}
ARITHMETIC = {"Add", "Sub", *PRODUCTS}
# These kernels clamp their result to the finite floats in LiteRT and onert, which have no others for them.
SATURATING = {*ARITHMETIC, "Sum", "Mean", "Reciprocal", "MaxPool", "nn.max_pool", "nn.pool"}
# Functions of one element, whose error is relative to the result. So their tails count.
FUNCTIONS = {
    *("Exp", "Log", "Sqrt", "Reciprocal", "Tanh", "Erf", "Softplus", "Softsign", "LeakyRelu", "PRelu", "Mish"),
    *("Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh", "Sigmoid", "Elu", "Selu", "Celu", "Pow"),
    *("math.erfc", "math.expm1", "math.log1p", "math.rsqrt", "math.log_sigmoid", "square", "atan2"),
}
# The runtimes' own kernels for these end in a sum with a term near 1, so their error does not shrink with the result.
ABSOLUTE_ERROR = {
    *("Sigmoid", "Elu", "Selu", "Celu", "Sin", "Cos", "HardSigmoid", "LogSoftmax", "ReduceLogSumExp", "ReduceLogSum"),
    *("math.lgamma", "nn.sparse_softmax_cross_entropy_with_logits", "math.cumulative_logsumexp"),
}
# The same, times the operand.
GATED = {"Gelu", "HardSwish", "Swish", "nn.gelu", "nn.silu"}
UNDERFLOWING = {"Exp", "Softmax", "Softplus", "math.erfc"}
RECURRENT = {"LSTM", "GRU", "RNN"}
RESAMPLING = {"Resize", "Upsample", "GridSample", "RoiAlign", "image.resize", "image.crop_and_resize", "resize_v1"}


class Perturbation:
    """Runs 2n and 2n + 1 move in opposite directions, so that one of them crosses a discontinuity that lies near."""

    def __init__(self, run: int, constants: dict[str, np.ndarray]):
        self.random = np.random.default_rng(run // 2)
        self.sign = -1 if run % 2 else 1
        self.constants = constants

    def operands(self, step: Step, operands: list) -> list:
        """An op that sums has an error relative to its terms, which moving its data and weights gives."""
        if step.op in NEVER_ROUND | FUNCTIONS | ARITHMETIC:
            return operands
        # The other operands of a resize are its geometry.
        count = 1 if step.op in ("Resize", "Upsample") else len(operands)
        return [self.move(x, np.abs(x)) if is_float(x) else x for x in operands[:count]] + operands[count:]

    def results(self, step: Step, operands: list, results: list[np.ndarray]) -> list[np.ndarray]:
        return [self.result(step, operands, y) if is_float(y) and step.op not in MOVES else y for y in results]

    def result(self, step: Step, operands: list, y: np.ndarray) -> np.ndarray:
        if step.op not in NEVER_ROUND:
            y = self.move(y, self.error_scale(step, operands, y))
        if step.op in SATURATING and self.sign < 0:
            y = saturated(y)
        # No source says which sign a computed zero has.
        return np.where(y == 0, y.dtype.type(self.sign * 0.0), y)

    def error_scale(self, step: Step, operands: list, result: np.ndarray) -> np.ndarray:
        size = np.abs(result.astype(np.float64))
        if step.op in ("Add", "Sub"):
            return self.error_scale_of_sum(step, *operands)
        if step.op in PRODUCTS:
            exact = PRODUCTS[step.op](*(x.astype(np.float64) for x in operands))
            return np.where((exact == result) & is_whole(result), 0, size)
        if step.op in UNDERFLOWING:
            # The oracle may have flushed a subnormal result to zero.
            return size + np.finfo(np.float32).tiny / NOISE["float32"]
        if step.op in RECURRENT:
            # A gate's error is absolute, and it multiplies the state.
            return size + max([1, *(np.abs(state).max() for state in operands[5:7] if state is not None)]) / 8
        if step.op == "InstanceNormalization":
            # ONNX Runtime scales the data and the mean before it subtracts them.
            x = operands[0]
            return size + np.abs(x) / np.sqrt(x.var(tuple(range(2, x.ndim)), keepdims=True) + 1e-5)
        if step.op in RESAMPLING and not picks_nearest(step):
            # A rounded position shifts weight between neighbours, however small their mean is.
            return size + np.abs(operands[0]).max(initial=0)
        if step.op in ABSOLUTE_ERROR:
            return size + 1 / 8
        if step.op in GATED:
            return size + np.abs(operands[0]) / 8
        return size

    def error_scale_of_sum(self, step: Step, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        exact = is_whole(a) & is_whole(b) & (np.abs(a) + np.abs(b) < 2 ** np.finfo(a.dtype).nmant)
        for name in self.constants.keys() & step.operands:
            exact = exact | (np.abs(self.constants[name]) > LARGE_SHIFT)
        return np.where(exact, 0, np.abs(a.astype(np.float64)) + np.abs(b))

    def move(self, x: np.ndarray, scale: np.ndarray) -> np.ndarray:
        noise = self.sign * NOISE[x.dtype.name] * self.random.uniform(-1, 1, x.shape)
        moved = np.where(np.isfinite(scale), x + noise * scale, x).astype(x.dtype)
        if self.sign > 0 or x.dtype == np.float16:
            return moved
        # A runtime may flush subnormal numbers to zero.
        return np.where(np.abs(moved) < np.finfo(x.dtype).tiny, moved * 0, moved)


def picks_nearest(step: Step) -> bool:
    return "nearest" in step.attributes.get("mode", step.attributes.get("method", "")).lower()


def is_float(x: np.ndarray | None) -> bool:
    return x is not None and x.dtype.kind == "f"


def is_whole(x: np.ndarray) -> np.ndarray:
    return x == np.floor(x)
