"""Models whose formulas meet tiny, huge, infinite and NaN values, with the answers of their own runtimes."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from keras_cases.saving import load_keras, record
from tflite_cases.assembled import Assembly, pack

v1, raw = tf.compat.v1, tf.raw_ops

SIZES = [1e-30, 1e-20, 1e-8, 1e-4, 0.04, 0.3, 0.9999, 1, 1.0001, 1.5, 2.0001, 2.6, 4, 5.5, 9, 20, 80, 1e4, 1e12, 1e25]
POINTS = np.array([*SIZES, *(-size for size in SIZES), 0, np.inf, -np.inf, np.nan], np.float32)
FINITE = POINTS[np.isfinite(POINTS) & (POINTS != 0)]


def tensorflow_cases(given):
    x, row, column = given(POINTS), given(FINITE[::3]), given(FINITE[::4, None])
    for op in ("Erfc", "Expm1", "Log1p", "Softsign", "IsFinite"):
        yield op, getattr(raw, op)(**{"features" if op == "Softsign" else "x": x})
    yield "Lgamma", tf.math.lgamma(x)
    yield "Erfc of doubles", tf.math.log(tf.math.erfc(given(np.array([-3, 0.5, 6, 25.0]))))
    for op in ("Xlogy", "Xlog1py", "Xdivy", "DivNoNan", "MulNoNan"):
        yield op, getattr(raw, op)(x=given(np.float32([[0], [2]])), y=x)
    yield "FloorDiv", raw.FloorDiv(x=given(np.float32([-7, 1, 6])), y=given(np.float32([0.7, 0.1, 0.6])))

    z = tf.complex(row + 0 * column, column + 0 * row)
    yield "ComplexAbs", tf.abs(z)
    yield "ComplexAbs of ends", tf.abs(tf.complex(x, given(np.zeros_like(POINTS))))
    yield "complex Reciprocal", tf.abs(1 / z)
    yield "complex Div", tf.math.real(z / (z * 2))

    logits = given(np.float32([[-np.inf, 1, 2], [-1e30, 3, 0]]))
    yield "sparse cross entropy", tf.nn.sparse_softmax_cross_entropy_with_logits([1, 0], logits)
    yield "CumulativeLogsumexp", tf.math.cumulative_logsumexp(given(np.float32([-np.inf, -1e30, 1e-8, 90, 1e30])))
    times = given(np.float32([1e8, 1e8 + 8, 1e8 - 64]).reshape(1, 1, 3, 1))
    yield "FusedBatchNorm", v1.nn.fused_batch_norm(times, [0.7], [0.1], [1e8], [9.0], is_training=False)[0]
    yield "OneHot", tf.one_hot(given(np.int64([2**32, 1, 2**32 + 2])), 3)

    matrix, places = given(np.float32([[1, 2], [3, 4]])), given(np.int32([[0, 1], [2, 0], [1, -1], [1, 1]]))
    updates, policy = given(np.float32([10, 20, 30, 40])), {"bad_indices_policy": "IGNORE"}
    yield "GatherNd", raw.GatherNd(params=matrix, indices=places, **policy)
    yield "GatherNd of rows", raw.GatherNd(params=matrix, indices=places[:, :1], **policy)
    yield "ScatterNd", raw.ScatterNd(indices=places, updates=updates, shape=[2, 2], **policy)
    for op in ("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMax"):
        yield op, getattr(raw, op)(tensor=matrix, indices=places, updates=updates, **policy)


def save_tensorflow(folder):
    feed = {}

    def given(value):
        name = f"x{len(feed)}"
        feed[name] = value
        return v1.placeholder(value.dtype, value.shape, name)

    with tf.Graph().as_default() as graph:
        outputs = [tf.identity(y, "y_" + label.replace(" ", "_")) for label, y in tensorflow_cases(given)]
    config = v1.ConfigProto(graph_options={"rewrite_options": {"disable_meta_optimizer": True}})
    with v1.Session(graph=graph, config=config) as session:
        expected = session.run({y.op.name: y for y in outputs}, {f"{name}:0": x for name, x in feed.items()})
    path = Path(folder, "graph.pb")
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return {"path": path, "feed": feed, "expected": expected}


def save_keras(folder):
    keras = load_keras(3)
    x, ids = keras.Input([3], name="x"), keras.Input([1], dtype="int32", name="ids")
    outputs = [
        *(f(x) for f in (keras.ops.erfc, keras.ops.expm1, keras.ops.log1p, keras.ops.log_sigmoid)),
        keras.ops.logsumexp(x, axis=1),
        keras.ops.round(ids),
        keras.ops.relu(ids),
    ]
    rows = [[-np.inf] * 3, [np.inf, 1, -np.inf], [1e-20, -1e-8, 7], [-30, 60, 1e30]]
    feed = {"x": np.float32(rows), "ids": np.int32([[2**30 + 1], [-5], [0], [7]])}
    saved = record(keras.Model([x, ids], outputs), folder, ["keras"], [feed])
    return {"path": saved["paths"][0], "feed": feed, "expected": saved["expected"][0]}


def save_tflite(folder):
    model = Assembly()
    dividends = np.float32([-7, 1, 6, -1e-30, 7.5, 1e30, -1, 12582912])
    divisors = np.float32([0.7, 0.1, 0.6, 1e30, 2.5, 3, np.inf, 1.7])
    model.op("FLOOR_DIV", [model.input(8), model.input(8)], [[8]])
    model.op("SOFTMAX", [model.input(3)], [[3]], "Softmax", beta=0.3)
    path = Path(folder, "model.tflite")
    path.write_bytes(pack(model.model))
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    inputs = interpreter.get_input_details()
    values = [dividends, divisors, np.float32([1e7, 1e7 + 1, 1e7 + 5])]
    feed = {port["name"]: value for port, value in zip(inputs, values, strict=True)}
    for port in inputs:
        interpreter.set_tensor(port["index"], feed[port["name"]])
    interpreter.invoke()
    expected = {port["name"]: interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()}
    return {"path": path, "feed": feed, "expected": expected}
