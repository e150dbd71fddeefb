"""Spells a step as the nodes of one opset."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from program import Step

REDUCTIONS = ("Max", "Min", "Mean", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare")
# Attributes that are the next operand from some opset on.
BECOME_OPERANDS = {
    "Squeeze": ("axes", 13),
    "Unsqueeze": ("axes", 13),
    "Split": ("split", 13),
    "ReduceSum": ("axes", 13),
    "CumSum": ("axis", 11),
    **{f"Reduce{kind}": ("axes", 18) for kind in REDUCTIONS},
}


def element_type(dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def nodes_of(step: Step, opset: int) -> list[onnx.NodeProto]:
    operands = [name or "" for name in step.operands]
    attributes = {key: attribute_value(key, value) for key, value in step.attributes.items()}
    nodes = []
    key, since = BECOME_OPERANDS.get(step.op, (None, 0))
    if key in attributes and opset >= since:
        operands.append(f"{step.results[0]}_{key}")
        value = numpy_helper.from_array(np.array(attributes.pop(key), np.int64))
        nodes.append(helper.make_node("Constant", [], operands[-1:], value=value))
    return [*nodes, helper.make_node(step.op, operands, step.results, **attributes)]


def attribute_value(key: str, value):
    if key == "to":
        return element_type(value)
    return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
