"""Models for the tests of the page."""

import os

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Graph:
    def __init__(self):
        self.nodes, self.weights = [], []
        self.random = np.random.default_rng(0)

    def constant(self, name, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def weight(self, name, *shape):
        return self.constant(name, self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype("float32"))

    def op(self, op, name, *inputs, **attributes):
        self.nodes.append(helper.make_node(op, inputs, [f"{name}_out"], name, **attributes))
        return f"{name}_out"

    def save(self, path, inputs, result, rank, **options):
        declared = [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()]
        self.nodes.append(helper.make_node("Identity", [result], ["y"]))
        output = helper.make_tensor_value_info("y", TensorProto.FLOAT, [None] * rank)
        graph = helper.make_graph(self.nodes, "main", declared, [output], self.weights)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path, **options)
        return path


def residual(path, blocks=20, size=16, data=None):
    """Blocks of two convolutions with a connection around them, named as PyTorch names them."""
    g, x = Graph(), "image"
    for i in range(blocks):
        scope, y = f"/features/features.{i}", x
        y = g.op("Conv", f"{scope}/first/Conv", y, g.weight(f"features.{i}.first.weight", 8, 8, 3, 3), pads=[1] * 4)
        y = g.op("Relu", f"{scope}/Relu", y)
        y = g.op("Conv", f"{scope}/second/Conv", y, g.weight(f"features.{i}.second.weight", 8, 8, 1, 1))
        x = g.op("Add", f"{scope}/Add", x, y)
    options = {"save_as_external_data": True, "location": data, "size_threshold": 0} if data else {}
    return g.save(path, {"image": (TensorProto.FLOAT, [1, 8, size, size])}, x, 4, **options)


def images(path, count=40, size=16):
    np.savez(path, image=np.random.default_rng(1).normal(size=(count, 8, size, size)).astype("float32"))
    return path


def shrinking(path):
    """A CNN of dynamic size, which leaves nothing of a small image."""
    g, x = Graph(), "image"
    for i in range(4):
        x = g.op("Conv", f"conv{i}", x, g.weight(f"w{i}", 3, 3, 3, 3))
        x = g.op("MaxPool", f"pool{i}", x, kernel_shape=[2, 2], strides=[2, 2])
    return g.save(path, {"image": (TensorProto.FLOAT, ["batch", 3, "height", "width"])}, x, 4)


def framed(path):
    """Audio of a dynamic length, of which only one frame of 512 samples works, at a rate that is not zero."""
    g = Graph()
    padded = g.op("Pad", "pad", "audio", g.constant("pads", [0, 0, 0, 64]), mode="reflect")
    frames = g.op("Reshape", "frames", padded, g.constant("shape", [-1, 576]))
    period = g.op("Cast", "cast", g.op("Div", "period", g.constant("second", 16000), "rate"), to=TensorProto.FLOAT)
    result = g.op("Mul", "scale", g.op("MatMul", "dense", frames, g.weight("w", 576, 4)), period)
    return g.save(
        path, {"audio": (TensorProto.FLOAT, ["batch", "samples"]), "rate": (TensorProto.INT64, [])}, result, 2
    )


def recurrent(path):
    g = Graph()
    steps = g.op("LSTM", "lstm", "x", g.weight("w", 1, 16, 3), g.weight("r", 1, 16, 4), hidden_size=4)
    result = g.op("Squeeze", "steps", steps, g.constant("axes", [1]))
    return g.save(path, {"x": (TensorProto.FLOAT, ["time", "batch", 3])}, result, 3)


def wide(path, count=170):
    """Each input has a name of its own for the batch, as in a SavedModel."""
    g = Graph()
    inputs = {f"id{i}": (TensorProto.FLOAT, [f"id{i}_0", 1]) for i in range(count)}
    return g.save(path, inputs, g.op("Concat", "all", *inputs, axis=1), 2)


def saved_model(path, *keys):
    import tensorflow as tf

    module = tf.Module()
    module.kernel = tf.Variable(np.ones((2, 3), "float32"), name="my_kernel")

    def signature(key):
        function = tf.function(lambda x: {f"{key}_result": x @ module.kernel})
        return function.get_concrete_function(tf.TensorSpec([None, 2], name="x"))

    tf.saved_model.save(module, path, {key: signature(key) for key in keys})
    return path
