"""Writes lstm.onnx beside this script: two bidirectional LSTM layers and a linear head, with seeded random weights.

`features` [time, batch, 8] gives `scores` [time, batch, 4]. The nodes are those that PyTorch exports for nn.LSTM.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FEATURES, HIDDEN, CLASSES = 8, 12, 4
random = np.random.default_rng(0)
nodes, weights = [], [numpy_helper.from_array(np.array([0, 0, -1]), "merged_shape")]


def weight(name: str, *shape: int) -> str:
    weights.append(numpy_helper.from_array(random.uniform(-0.4, 0.4, shape).astype(np.float32), name))
    return name


def node(op: str, inputs: list[str], output: str, **attributes) -> str:
    nodes.append(helper.make_node(op, inputs, [output], name=output, **attributes))
    return output


def layer(name: str, x: str, width: int) -> str:
    w, r = weight(f"{name}.w", 2, 4 * HIDDEN, width), weight(f"{name}.r", 2, 4 * HIDDEN, HIDDEN)
    bias = weight(f"{name}.b", 2, 8 * HIDDEN)
    y = node("LSTM", [x, w, r, bias], name, direction="bidirectional", hidden_size=HIDDEN)
    y = node("Transpose", [y], f"{name}.transposed", perm=[0, 2, 1, 3])
    return node("Reshape", [y, "merged_shape"], f"{name}.merged")


hidden = layer("second", layer("first", "features", FEATURES), 2 * HIDDEN)
projected = node("MatMul", [hidden, weight("head.w", 2 * HIDDEN, CLASSES)], "head")
node("Add", [projected, weight("head.b", CLASSES)], "scores")

graph = helper.make_graph(
    nodes,
    "lstm",
    [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["time", "batch", FEATURES])],
    [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["time", "batch", CLASSES])],
    weights,
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
onnx.checker.check_model(model, full_check=True)
onnx.save(model, Path(__file__).with_name("lstm.onnx"))
