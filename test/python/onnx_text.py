"""Builds ONNX models from their textual syntax."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

DOMAINS = '"com.microsoft": 1, "ai.onnx.ml": 3, "local": 1'


def write(path: str, text: str, opset: int) -> None:
    """Inputs whose name starts with `w` become random initialisers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, {DOMAINS}]> graph {text}')
    random = np.random.default_rng(0)
    for info in list(model.graph.input):
        if info.name.startswith("w"):
            dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
            shape = [dim.dim_value for dim in info.type.tensor_type.shape.dim]
            low, high = (np.iinfo(dtype).min // 2, np.iinfo(dtype).max // 2) if dtype.kind in "iu" else (-1, 1)
            value = random.uniform(low, high, shape).astype(dtype)
            model.graph.initializer.append(numpy_helper.from_array(value, info.name))
            model.graph.input.remove(info)
    onnx.save(model, path)
