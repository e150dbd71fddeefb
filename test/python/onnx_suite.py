"""The ONNX project's operator tests, from the installed package.

Kept: tests on plain tensors of everyday types that ONNX Runtime itself passes. As in exported models, weights and
the int64 operands after the first input (shapes, axes, pads) become constants.
"""

import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases

DTYPES = {np.dtype(name) for name in ("float32", "int32", "int64", "int8", "uint8", "bool")}
WEIGHTED = {"Conv", "ConvTranspose", "LSTM", "GRU", "RNN", "Resize", "Upsample", "BatchNormalization"}
SKIPPED = re.compile(r"_expanded|train|bernoulli|random|adagrad|adam|momentum|gradient|^test_(sce|nllloss)")


def freeze(model, feed: dict) -> dict:
    weighted = model.graph.node[0].op_type in WEIGHTED
    for info in list(model.graph.input)[1:]:
        if weighted or feed[info.name].dtype == np.int64:
            model.graph.initializer.append(onnx.numpy_helper.from_array(feed.pop(info.name), info.name))
            model.graph.input.remove(info)
    model.ir_version = max(model.ir_version, 4)
    return feed


def runtime_agrees(model, feed: dict, expected: dict) -> bool:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
    except Exception:
        return False
    pairs = zip(results, expected.values(), strict=True)
    return all(got.shape == want.shape and np.allclose(got, want, 1e-3, 1e-5, equal_nan=True) for got, want in pairs)


def write_cases(folder: str) -> list[dict]:
    """Writes each test's model into the folder, and gives its name, path, inputs and expected outputs."""
    cases = {}
    for test in collect_testcases(None):
        given, wanted = test.data_sets[0]
        plain = all(isinstance(v, np.ndarray | np.generic) and v.dtype in DTYPES for v in [*given, *wanted])
        if SKIPPED.search(test.name) or not plain or not given:
            continue
        model, name = test.model, test.name.removeprefix("test_")
        feed = freeze(model, {i.name: np.asarray(v) for i, v in zip(model.graph.input, given, strict=False)})
        expected = {o.name: np.asarray(v) for o, v in zip(model.graph.output, wanted, strict=False)}
        if runtime_agrees(model, feed, expected):
            path = Path(folder) / f"{name}.onnx"
            onnx.save(model, path)
            cases[name] = {"name": name, "path": path, "feed": feed, "expected": expected}
    return list(cases.values())
