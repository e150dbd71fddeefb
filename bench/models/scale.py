"""ONNX models that are large in one way: in their weights, or in their depth."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .samples import normal, save_sample


def save(path, nodes, weights, width: int) -> None:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width]) for name in ("x", nodes[-1].output[0]))
    graph = helper.make_graph(nodes, path.stem, [x], [y], weights)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def large(folder):
    """Twelve dense layers of 8192 by 8192, in external data."""
    width, nodes, weights, last = 8192, [], [], "x"
    y = x = normal(1, width)
    with open(folder / "weights.bin", "wb") as file:
        for i in range(12):
            matrix = normal(width, width) / np.float32(width**0.5)
            weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=matrix.shape)
            weight.data_location = TensorProto.EXTERNAL
            for key, value in {"location": "weights.bin", "offset": file.tell(), "length": matrix.nbytes}.items():
                weight.external_data.add(key=key, value=str(value))
            matrix.tofile(file)
            weights.append(weight)
            nodes += [
                helper.make_node("MatMul", [last, f"w{i}"], [f"z{i}"]),
                helper.make_node("Tanh", [f"z{i}"], [f"h{i}"]),
            ]
            y, last = np.tanh(y @ matrix), f"h{i}"
    save(folder / "model.onnx", nodes, weights, width)
    save_sample(folder / "sample.npz", {"x": x}, [y])


def chains(folder):
    """One chain of blocks h = tanh(h @ w + b) + x, each with weights of its own."""
    for size in (10_000, 100_000):
        nodes, weights, last = [], [], "x"
        y = x = normal(1, 4)
        for i in range(size // 4):
            w, b = 0.3 * normal(4, 4), normal(4)
            weights += [numpy_helper.from_array(w, f"w{i}"), numpy_helper.from_array(b, f"b{i}")]
            for op, operands in (("MatMul", [f"w{i}"]), ("Add", [f"b{i}"]), ("Tanh", []), ("Add", ["x"])):
                nodes.append(helper.make_node(op, [last, *operands], [f"v{len(nodes)}"]))
                last = nodes[-1].output[0]
            y = np.tanh(y @ w + b) + x
        save(folder / f"{size}.onnx", nodes, weights, 4)
        save_sample(folder / f"{size}.npz", {"x": x}, [y])
