"""What no program may do, because its source leaves the result open. Each rule is one reason."""

import numpy as np
from program import Invalid, Step

MOST_ELEMENTS = 30_000
# Past this, kernels differ: an exponential overflows early, and a root or a reciprocal meets a subnormal number.
NEAR_OVERFLOW = 2.0**126
LARGEST_IN_LRN = 100
# A gate that is off by 1e-7 lets a thousandth of such a state through.
LARGEST_HIDDEN_STATE = 1e4

REARRANGING = {
    *("Identity", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Expand", "Tile", "Concat", "Split"),
    *("Slice", "Gather", "GatherElements", "GatherND", "Where", "Shape", "Size", "Pad", "Trilu", "ReverseSequence"),
    *("DepthToSpace", "SpaceToDepth", "Compress", "ConstantOfShape", "CenterCropPad"),
    *("index", "stack", "unstack", "reverse", "roll", "pad", "gather", "gather_nd", "boolean_mask", "repeat"),
    *("reverse_sequence", "nn.depth_to_space", "nn.space_to_depth", "linalg.band_part", "signal.frame"),
    *("linalg.diag", "linalg.diag_part"),
}
TESTS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf", "not_equal", "math.is_finite"}
# These add up many terms, in an order and with a scaling that is the kernel's choice.
SUMS_OF_PRODUCTS = {"MatMul", "Gemm", "Einsum", "LSTM", "GRU", "RNN", "RoiAlign", "Attention"}
# Kernels that give the largest float in place of infinity take the root of that.
NORMS = {"LpPool", "GlobalLpPool", "ReduceL2", "norm"}
PRODUCTS = {"ReduceProd", "math.cumprod"}
INTEGER_DIVISIONS = {"Div", "Mod", "math.floordiv", "math.floormod", "truncatediv", "truncatemod"}
INTEGER_GROWTH = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Pow": np.power,
    "Neg": np.negative,
    "Abs": np.abs,
    "square": np.square,
    "math.squared_difference": lambda a, b: np.square(a - b),
    "MatMul": np.matmul,
    "CumSum": lambda x, *_: np.abs(x).sum(),
    "ReduceSum": lambda x: np.abs(x).sum(),
    "ReduceMean": lambda x: np.abs(x).sum(),
    "ReduceL1": lambda x: np.abs(x).sum(),
    "ReduceSumSquare": lambda x: np.square(x).sum(),
    "ReduceProd": lambda x: np.maximum(np.abs(x), 1).prod(),
}


def floats(arrays):
    return [x for x in arrays if x is not None and x.dtype.kind == "f"]


def is_named(step: Step, *words: str) -> bool:
    return any(word in step.op.lower() for word in words)


def computes_with_nan(step, operands):
    return step.op not in REARRANGING | TESTS and any(np.isnan(x).any() for x in floats(operands))


def is_weighted_sum(step: Step) -> bool:
    words = ("conv", "mean", "average", "avg", "norm", "lrn", "sample", "resize")
    return step.op in SUMS_OF_PRODUCTS or is_named(step, *words)


def sums_infinities(step, operands):
    return is_weighted_sum(step) and any(np.isinf(x).any() for x in floats(operands))


def divides_integer_badly(step, operands):
    if step.op not in INTEGER_DIVISIONS or operands[0].dtype.kind not in "iu":
        return False
    dividend, divisor = operands
    overflows = (dividend == np.iinfo(dividend.dtype).min).any() and (divisor == -1).any()
    return overflows or (divisor == 0).any()


def raises_integer_to_negative_power(step, operands):
    return step.op == "Pow" and operands[0].dtype.kind == "i" and (operands[1] < 0).any()


def overflows_signed_integer(step, operands):
    """Narrower integers are computed in 32 bits and then wrap, which is defined."""
    if step.op not in INTEGER_GROWTH or operands[0].dtype.name not in ("int32", "int64"):
        return False
    try:
        exact = INTEGER_GROWTH[step.op](*(x.astype(np.float64) for x in operands))
    except ValueError:
        return False
    return not (np.abs(exact) < np.iinfo(operands[0].dtype).max).all()


def casts_float_out_of_range(step, operands):
    if step.op != "Cast" or operands[0].dtype.kind != "f" or np.dtype(step.attributes["to"]).kind not in "iu":
        return False
    limits = np.iinfo(step.attributes["to"])
    x = operands[0].astype(np.float64)
    return not ((x >= limits.min) & (x < limits.max)).all()


def reduces_nothing(step, operands, results):
    """Only a sum and a product of no elements have a value that every runtime agrees on."""
    chooses = is_named(step, "reduce") and step.op not in ("ReduceSum", "ReduceProd")
    return chooses and operands[0].size == 0 and results[0].size > 0


def searches_empty_axis(step, operands):
    """ONNX Runtime lets that pass where the result is empty too. NumPy and TensorFlow do not."""
    return step.op in ("ArgMax", "ArgMin") and operands[0].shape[step.attributes.get("axis", 0)] == 0


def pools_no_pixels(step, operands):
    """ONNX Runtime rounds a negative number of strides up, and so finds a window."""
    return is_named(step, "pool") and 0 in operands[0].shape[1:]


def reduces_empty_from_the_end(step, operands):
    """ONNX Runtime then ignores the negative axes."""
    if not is_named(step, "reduce", "argm") or operands[0].size > 0:
        return False
    return np.min(step.attributes.get("axes", step.attributes.get("axis")) or 0) < 0


def gathers_from_other_batch(step, operands):
    """The specification forbids it, and ONNX Runtime shares the indices out."""
    count = step.attributes.get("batch_dims", 0) if step.op == "GatherND" else 0
    return count > 0 and operands[0].shape[:count] != operands[1].shape[:count]


def locates_infinite_maximum(step, operands):
    return step.op == "MaxPool" and len(step.results) > 1 and np.isinf(operands[0]).any()


def multiplies_past_range(step, operands):
    """Whether a part of the product overflows before it meets a small factor depends on the order."""
    if step.op not in PRODUCTS or operands[0].dtype.kind != "f":
        return False
    axes = tuple(step.attributes["axes"]) if step.attributes.get("axes") else step.attributes.get("axis")
    return np.isinf(np.maximum(np.abs(operands[0]), 1).prod(axes)).any() and (np.abs(operands[0]) < 1).any()


def scatters_past_range(step, operands):
    """The same, for the factors that meet at one position."""
    if step.attributes.get("reduction") != "mul" or operands[0].dtype.kind != "f":
        return False
    return bool(np.isinf(np.square(operands[2])).any())


def shifts_volume_windows(step, operands):
    """Where SAME needs less than no padding, TensorFlow's CPU kernels for volumes alone move the windows."""
    if not step.op.startswith("nn.") or step.attributes.get("padding") != "SAME" or operands[0].ndim != 5:
        return False
    kernel = step.attributes.get("ksize") or step.attributes.get("window_shape") or operands[1].shape[:3]
    strides = step.attributes.get("strides") or [1, 1, 1]
    return len(strides) == 3 and any(stride - size >= 2 for stride, size in zip(strides, kernel, strict=True))


def overflows_in_products(step, operands):
    """Terms that overflow both ways give NaN or an infinity, by the order and by whether a product is rounded."""
    if step.op not in SUMS_OF_PRODUCTS and not is_named(step, "conv"):
        return False
    largest = [float(np.abs(x).max(initial=0)) for x in floats(operands)[:2]]
    return np.prod(largest) > float(np.finfo(np.float32).max)


def swamps_running_sum(step, operands):
    """Kernels slide the window by adding one square and subtracting another, the oracle's too."""
    return step.op in ("LRN", "nn.local_response_normalization") and (np.abs(operands[0]) > LARGEST_IN_LRN).any()


def hides_huge_state(step, operands):
    """Behind a ReLU the cell's state grows with the input. ONNX Runtime's shut gate is 0, and the exact one is not."""
    if step.op != "LSTM":
        return False
    _gate, candidate, output, *_ = step.attributes.get("activations") or ["Sigmoid", "Tanh", "Tanh"]
    return candidate == "Relu" and output != "Relu" and (np.abs(operands[0]) > LARGEST_HIDDEN_STATE).any()


def divides_by_subnormal_norm(step, operands):
    """A runtime may flush the sum of the squares to zero, and the result then jumps from 1 to 0."""
    if step.op != "LpNormalization":
        return False
    powers = (np.abs(operands[0]) ** step.attributes["p"]).max(step.attributes["axis"], initial=0)
    return ((powers > 0) & (powers < np.finfo(np.float32).smallest_normal)).any()


RULES_FOR_OPERANDS = {
    "arithmetic on NaN": computes_with_nan,
    "a weighted sum of infinities": sums_infinities,
    "integer division by zero, or past the range": divides_integer_badly,
    "a negative power of an integer": raises_integer_to_negative_power,
    "signed overflow": overflows_signed_integer,
    "a float cast to an integer that cannot hold it": casts_float_out_of_range,
    "a negative axis in a reduction of an empty tensor": reduces_empty_from_the_end,
    "the position of an extreme along an empty axis": searches_empty_axis,
    "a pool of an image without pixels": pools_no_pixels,
    "indices for a batch of another size": gathers_from_other_batch,
    "the position of an infinite maximum": locates_infinite_maximum,
    "a product that overflows and has a factor below 1": multiplies_past_range,
    "scattered factors whose product may overflow": scatters_past_range,
    "a weighted sum whose terms overflow": overflows_in_products,
    "SAME windows of a volume, far apart, in TensorFlow": shifts_volume_windows,
    "a local response norm of large values": swamps_running_sum,
    "a huge cell state behind a bounded output": hides_huge_state,
    "a division by a norm whose powers are subnormal": divides_by_subnormal_norm,
}


def check_operands(step: Step, operands: list) -> None:
    for reason, rule in RULES_FOR_OPERANDS.items():
        if rule(step, operands):
            raise Invalid(reason)


def is_near_overflow(x: np.ndarray) -> bool:
    return x.dtype == np.float32 and ((np.abs(x) > NEAR_OVERFLOW) & np.isfinite(x)).any()


def check_results(step: Step, operands: list, results: list[np.ndarray]) -> None:
    if reduces_nothing(step, operands, results):
        raise Invalid("a choice or a mean among no elements")
    if any(x.size > MOST_ELEMENTS for x in results):
        raise Invalid("a large tensor")
    if step.op not in REARRANGING and any(is_near_overflow(x) for x in results):
        raise Invalid("a finite result within a factor of 4 of overflow")
    if step.op in NORMS and (np.isinf(results[0]).any() or is_near_overflow(results[0] * results[0])):
        raise Invalid("a norm whose powers overflow")
    if step.op not in REARRANGING and any(np.isnan(x).any() for x in floats(results)):
        raise Invalid("an operand outside the op's domain")
