"""Models of many LSTM, GRU and RNN nodes with different options, and the standard's equations for them in NumPy."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
WIDTH, HIDDEN = 3, 5


def directions(layer: dict) -> int:
    return 2 if layer["attributes"].get("direction") == "bidirectional" else 1


def weights(layer: dict, seed: int) -> dict:
    random, count, rows = np.random.default_rng(seed), directions(layer), GATES[layer["op"]] * HIDDEN
    shapes = {"W": (rows, WIDTH), "R": (rows, HIDDEN), "B": (2 * rows,), "P": (3 * HIDDEN,)}
    names = ["W", "R", *(name for name in "BP" if name in layer["inputs"])]
    return {name: random.uniform(-0.6, 0.6, (count, *shapes[name])).astype(np.float32) for name in names}


def outputs(layer: dict, index: int) -> list[str]:
    return [f"{kind}{index}" for kind in ("yhc" if layer["op"] == "LSTM" else "yh")]


def write(path: str, layers: list[dict], layout: int, sizes: list) -> None:
    """Every layer reads `x`. Its `inputs` say which of B, lengths, h, c and P it has."""
    time, batch = sizes
    nodes, stored = [], []
    for index, layer in enumerate(layers):
        own = weights(layer, index)
        stored += [numpy_helper.from_array(value, f"{name}{index}") for name, value in own.items()]
        names = {name: f"{name}{index}" for name in own} | {"lengths": "lengths"}
        names |= {state: f"initial_{state}{directions(layer)}" for state in "hc"}
        optional = ["B", "lengths", "h", "c", "P"][: 5 if layer["op"] == "LSTM" else 3]
        inputs = ["x", names["W"], names["R"], *(names[name] if name in layer["inputs"] else "" for name in optional)]
        attributes = layer["attributes"] | {"hidden_size": HIDDEN, "layout": layout}
        nodes.append(helper.make_node(layer["op"], inputs, outputs(layer, index), **attributes))

    def tensor(name, first, second, last):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [*[first, second][:: -1 if layout else 1], last])

    inputs = [tensor("x", time, batch, WIDTH), helper.make_tensor_value_info("lengths", TensorProto.INT32, [batch])]
    inputs += [tensor(f"initial_{state}{count}", count, batch, HIDDEN) for state in "hc" for count in (1, 2)]
    results = [helper.make_empty_tensor_value_info(name) for node in nodes for name in node.output]
    graph = helper.make_graph(nodes, "layers", inputs, results, stored)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8), path)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(layer: dict, x, h, c, w, r, bias, peepholes):
    """One step with the default activations. Gates stand in the standard's order: i, o, f, c, and z, r, h."""
    input_bias, recurrent_bias = np.split(bias, 2)
    from_x, from_h = x @ w.T + input_bias, h @ r.T + recurrent_bias
    if layer["op"] == "RNN":
        return np.tanh(from_x + from_h), c
    if layer["op"] == "GRU":
        z, reset, _ = np.split(sigmoid(from_x + from_h), 3, 1)
        last = slice(2 * HIDDEN, None)
        linear_first = layer["attributes"].get("linear_before_reset")
        recurrence = reset * from_h[:, last] if linear_first else (reset * h) @ r[last].T + recurrent_bias[last]
        return (1 - z) * np.tanh(from_x[:, last] + recurrence) + z * h, c
    (i, o, f, g), (pi, po, pf) = np.split(from_x + from_h, 4, 1), np.split(peepholes, 3)
    c = sigmoid(f + pf * c) * c + sigmoid(i + pi * c) * np.tanh(g)
    return sigmoid(o + po * c) * np.tanh(c), c


def batch_first_answers(layers: list[dict], feed: dict) -> dict:
    """What `layout=1` has to give, which ONNX Runtime cannot run."""
    x, answers = feed["x"], {}
    batch, time, _ = x.shape
    for index, layer in enumerate(layers):
        count, own = directions(layer), weights(layer, index)
        own = {"B": np.zeros((count, 2 * len(own["W"][0]))), "P": np.zeros((count, 3 * HIDDEN))} | own
        lengths = feed["lengths"] if "lengths" in layer["inputs"] else np.full(batch, time)
        y = np.zeros((batch, time, count, HIDDEN))
        h, c = (feed[f"initial_{state}{count}"] * (state in layer["inputs"]) for state in "hc")
        for d in range(count):
            backwards = d == 1 or layer["attributes"].get("direction") == "reverse"
            for t in range(time)[:: -1 if backwards else 1]:
                new_h, new_c = step(layer, x[:, t], h[:, d], c[:, d], *(own[name][d] for name in "WRBP"))
                rows = t < lengths
                y[rows, t, d], h[rows, d], c[rows, d] = new_h[rows], new_h[rows], new_c[rows]
        answers |= {name: v.astype(np.float32) for name, v in zip(outputs(layer, index), (y, h, c), strict=False)}
    return answers
