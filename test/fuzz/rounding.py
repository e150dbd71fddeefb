"""How far a right conversion may round each op differently from the source.

A perturbed run moves every op by that much. How far an output then moves is what rounding can explain, be it through
cancellation or across a discontinuity. Inputs, constants and the ops that never round are left alone.
"""

import math
import random
from functools import reduce

import numpy as np
from error_scales import error_scale
from integer_kernels import IntegerKernels
from program import Step
from undefined import REARRANGING, TESTS

# 16 units in the last place of float32, which float64 is held to as well; 2 of float16, whose ops compute in float32.
NOISE = {"float16": 2.0**-9, "float32": 2.0**-19, "float64": 2.0**-19}
# A constant past this is added for the sake of how it rounds or cancels, and may not be moved past other ops.
LARGE_SHIFT = 1000
# From this run on, each op errs or not by chance. Otherwise one large error can hide what smaller ones do.
FIRST_PARTIAL_RUN = 40

NEVER_ROUND = REARRANGING | TESTS | {
    *("Cast", "Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Relu", "Clip", "Min", "Max", "Mod", "ThresholdedRelu"),
    *("MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "TopK", "Hardmax", "OneHot"),
    *("NonZero", "Unique", "MaxUnpool", "EyeLike"),
    *("nn.relu6", "nn.max_pool", "math.floordiv", "math.floormod", "truncatemod", "math.rint", "sort", "argsort"),
    *("argmax", "argmin", "math.top_k", "one_hot", "searchsorted", "where", "image.extract_patches"),
}  # fmt: skip
SELECTING = {"Where", "linalg.band_part", "linalg.diag", "linalg.diag_part"}
EQUALITIES = {"Equal", "not_equal"}
SUMS = {"ReduceSum", "ReduceMean"}
ARITHMETIC = {"Add", "Sub", "Mul", "Div"}
# Functions of one element, whose operand is left alone, so that their tails count.
FUNCTIONS = {
    *("Exp", "Log", "Sqrt", "Reciprocal", "Tanh", "Erf", "Softplus", "Softsign", "LeakyRelu", "PRelu", "Mish"),
    *("Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh", "Sigmoid", "Elu", "Selu", "Celu", "Pow"),
    *("math.erfc", "math.expm1", "math.log1p", "math.rsqrt", "math.log_sigmoid", "square", "atan2"),
}


class Perturbation:
    """Runs 2n and 2n + 1 move in opposite directions, so that one of them crosses a discontinuity that lies near."""

    def __init__(self, run: int, constants: dict[str, np.ndarray]):
        self.random = np.random.default_rng(run // 2)
        self.coin = random.Random(run)
        self.sign = -1 if run % 2 else 1
        self.constants = constants
        self.is_partial = run >= FIRST_PARTIAL_RUN
        self.kernels = IntegerKernels(self.random, self.sign, is_uniform=run < 2)
        # The values that an op has rounded on the way.
        self.rounded = set()
        # By a value's name: what the error of its own op is proportional to.
        self.error_scales = {}

    def operands(self, step: Step, operands: list) -> list:
        """An op that sums has an error relative to its terms, which moving its data and weights gives."""
        if self.kernels.rounds(step, operands):
            return [self.kernels.about_to_round(operands[0], operands[1].reshape(())), *operands[1:]]
        if step.op in EQUALITIES and is_float(operands[0]) and self.sign > 0:
            return self.merged(step, *operands)
        if step.op in NEVER_ROUND | FUNCTIONS | ARITHMETIC:
            return operands
        if step.op in SUMS and self.is_partial:
            operands = [self.reordered(operands[0], step.attributes.get("axes")), *operands[1:]]
        # The other operands of a resize are its geometry.
        count = 1 if step.op in ("Resize", "Upsample") else len(operands)
        return [self.move(x, np.abs(x)) if is_float(x) else x for x in operands[:count]] + operands[count:]

    def reordered(self, terms: np.ndarray, axes: list[int] | None) -> np.ndarray:
        """Which small terms are left when two huge ones cancel depends on the order, and noise on those hides that."""
        summed = list(axes or range(terms.ndim))
        leading = list(range(len(summed)))
        moved = np.moveaxis(terms, summed, leading)
        rows = moved.reshape(math.prod(moved.shape[: len(summed)]), *moved.shape[len(summed) :])
        return np.moveaxis(self.random.permutation(rows).reshape(moved.shape), leading, summed).copy()

    def merged(self, step: Step, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        """Noise can part two equal numbers, but never lands one on another. A rounded one may, if it is that near."""
        if self.rounded.isdisjoint(step.operands):
            return [x, y]
        scale = reduce(np.maximum, (self.error_scales.get(name, 0) for name in step.operands), np.abs(y))
        is_near = np.abs(x - y) <= NOISE[x.dtype.name] * np.where(np.isfinite(scale), scale, 0)
        return [np.where(is_near, y, x), y]

    def results(self, step: Step, operands: list, results: list[np.ndarray]) -> list[np.ndarray]:
        if step.op not in NEVER_ROUND or not self.rounded.isdisjoint(step.operands):
            self.rounded.update(step.results)
        # ONNX Runtime's Where adds its two sides, and so loses the sign of a zero.
        computes = step.op not in REARRANGING or step.op in SELECTING
        moved = [self.result(step, operands, y) if is_float(y) and computes else y for y in results]
        return self.kernels.results(step, operands, moved)

    def result(self, step: Step, operands: list, y: np.ndarray) -> np.ndarray:
        if step.op not in NEVER_ROUND and not self.adds_large_constant(step):
            scale = error_scale(step, operands, y)
            if len(step.results) == 1:
                self.error_scales[step.results[0]] = scale
            y = self.move(y, scale)
        # No source says which sign a computed zero has. TensorFlow's ReLU gives both within one tensor.
        signs = self.random.choice([-1, 1], y.shape) if self.is_partial and self.errs() else self.sign
        return np.where(y == 0, np.asarray(signs * 0.0, y.dtype), y)

    def adds_large_constant(self, step: Step) -> bool:
        constants = [self.constants[name] for name in step.operands if name in self.constants]
        return step.op in ("Add", "Sub") and any((np.abs(x) > LARGE_SHIFT).all() for x in constants)

    def errs(self) -> bool:
        return not self.is_partial or self.coin.random() < 0.5

    def move(self, x: np.ndarray, scale: np.ndarray) -> np.ndarray:
        if not self.errs():
            return x
        noise = self.sign * NOISE[x.dtype.name] * self.random.uniform(-1, 1, x.shape)
        moved = np.where(np.isfinite(scale), x + noise * scale.astype(np.float64), x).astype(x.dtype)
        if self.is_partial and self.errs():
            # Noise never lands on zero, where a kernel that is off by as much may.
            moved = np.where(np.abs(x) < NOISE[x.dtype.name] * np.where(np.isfinite(scale), scale, 0), x * 0, moved)
        if self.sign > 0 or x.dtype == np.float16:
            return moved
        # A runtime may flush subnormal numbers to zero.
        return np.where(np.abs(moved) < np.finfo(x.dtype).tiny, moved * 0, moved)


def is_float(x: np.ndarray | None) -> bool:
    return x is not None and x.dtype.kind == "f"
