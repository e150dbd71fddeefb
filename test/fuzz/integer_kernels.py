"""How far an integer kernel may be off before it rounds its result. That decides which results may be one step off."""

import math

import numpy as np
from program import Step
from undefined import REARRANGING

# An integer layer rounds its sum twice on the way to its result, which can move that by this share of a step.
KERNEL_ROUNDING = 1 / 16
# XNNPACK goes from one scale to another by a factor with 8 bits behind the point. Each level adds this error, in steps.
REQUANTIZING = 1 / 512
# LiteRT's own kernel for that rounds to half a step first.
HALF_STEP_FIRST = 1 / 4
# A slope is such a factor too, and may meet all 256 levels.
SLOPE_ROUNDING = 256 * REQUANTIZING
# The kernel of a bounded function rounds to a grid of its own, which has this scale.
OWN_SCALES = {"Sigmoid": 2.0**-8, "Softmax": 2.0**-8, "Tanh": 2.0**-7}
# Fewer elements may lie on a grid by chance.
FEWEST_TO_TELL = 3

LAYERS = {"Conv", "MatMul", "Gemm"}
# These scale a sum of levels, or of their products. The larger the factor, the coarser their first rounding.
SCALING_SUMS = LAYERS | {"Mul", "GlobalAveragePool", "ReduceMean", "ReduceSum"}
KEEPING_GRIDS = REARRANGING | {"MaxPool", "GlobalMaxPool", "ReduceMax", "Relu", "Max", "Min"}


class IntegerKernels:
    """Follows one perturbed run. With `is_uniform`, all elements move in the direction of `sign`."""

    def __init__(self, random: np.random.Generator, sign: int, is_uniform: bool):
        self.random = random
        self.sign = sign
        self.is_uniform = is_uniform
        self.has_met_layer = False
        # By the id of an array: the array, which keeps that id taken, and the scale of the grid that it lies on.
        self.grids = {}
        # The same, with the op that computed it from such arrays, and their scales.
        self.kernels = {}

    def scale_of(self, x: np.ndarray | None) -> float | None:
        """What a loop stacks, or a scatter places, is a new array. Its values still tell the grid."""
        if id(x) in self.grids:
            return self.grids[id(x)][1]
        if x is None or x.dtype != np.float32 or x.size < FEWEST_TO_TELL or not self.grids:
            return None
        scales = {scale for _, scale in self.grids.values()}
        return next((scale for scale in sorted(scales) if lies_on_grid(x, scale)), None)

    def rounds(self, step: Step, operands: list) -> bool:
        """Whether the step may be the end of an integer kernel."""
        if step.op != "QuantizeLinear" or operands[1].size != 1:
            return False
        return self.has_met_layer or id(operands[0]) in self.kernels or bool(self.scale_of(operands[0]))

    def about_to_round(self, x: np.ndarray, scale: np.ndarray) -> np.ndarray:
        if earlier := self.scale_of(x):
            return self.moved(x, np.maximum(REQUANTIZING * np.abs(x / earlier), HALF_STEP_FIRST) * scale, earlier)
        _, op, scales = self.kernels.get(id(x), (x, None, []))
        if op == "LeakyRelu":
            return self.moved(x, SLOPE_ROUNDING * scale)
        factor = math.prod(scales) / scale if op in SCALING_SUMS else 0
        return self.moved(x, np.clip(factor, KERNEL_ROUNDING, HALF_STEP_FIRST) * scale)

    def moved(self, x: np.ndarray, distance: np.ndarray | float, earlier: float | None = None) -> np.ndarray:
        directions = 1 if self.is_uniform else self.random.choice([-1, 1], x.shape)
        if earlier is not None and not self.is_uniform:
            # A kernel that changes the scale errs alike on all elements of one level. A maximum may give others too.
            _, first, level = np.unique(np.round(x / earlier, 2), return_index=True, return_inverse=True)
            directions = np.ravel(directions)[first][level].reshape(x.shape)
        return np.asarray(x + self.sign * directions * distance, x.dtype)

    def results(self, step: Step, operands: list, results: list[np.ndarray]) -> list[np.ndarray]:
        self.has_met_layer |= step.op in LAYERS
        if step.op == "DequantizeLinear" and operands[1].size == 1:
            return self.on_grid(results, operands[1].item())
        scales = [scale for scale in map(self.scale_of, operands) if scale]
        if not scales:
            return results
        if step.op in KEEPING_GRIDS:
            return self.on_grid(results, min(scales))
        if own := OWN_SCALES.get(step.op):
            return self.on_grid([self.moved(y, own, own) for y in results], own)
        # A layer's weights with a scale for each channel have no entry. Theirs is small.
        op = step.op if len(scales) > 1 or step.op not in LAYERS else None
        self.kernels |= {id(y): (y, op, scales) for y in results}
        return results

    def on_grid(self, results: list[np.ndarray], scale: float) -> list[np.ndarray]:
        self.grids |= {id(y): (y, scale) for y in results}
        return results


def lies_on_grid(x: np.ndarray, scale: float) -> bool:
    return scale > 0 and np.rint(x / scale).any() and np.allclose(x / scale, np.rint(x / scale), rtol=0, atol=2**-8)
