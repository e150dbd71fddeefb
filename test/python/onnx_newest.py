"""Writes the ONNX project's tests of the ops that have changed since opset 25: python onnx_newest.py FOLDER

It runs with the newest `onnx`. Each test becomes NAME.onnx, and NAME.npz with its inputs and expected outputs.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

DTYPES = {np.dtype(name) for name in ("float32", "int32", "int64", "int8", "uint8", "bool")}
# The operand that holds axes, which are constants in exported models.
AXES = {"CumProd": 1, "ReduceLogSum": 1, "ReduceLogSumExp": 1}

warnings.filterwarnings("ignore")
changed = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain == "" and schema.since_version > 25}
for test in collect_testcases(None):
    given, wanted = test.data_sets[0]
    graph, op = test.model.graph, test.model.graph.node[0].op_type
    is_plain = all(isinstance(v, np.ndarray | np.generic) and v.dtype in DTYPES for v in [*given, *wanted])
    if op not in changed or len(graph.node) > 1 or "_expanded" in test.name or not is_plain:
        continue
    feed = {info.name: np.asarray(v) for info, v in zip(graph.input, given, strict=False)}
    for info in list(graph.input)[AXES.get(op, len(graph.input)) :]:
        graph.initializer.append(onnx.numpy_helper.from_array(feed.pop(info.name), info.name))
        graph.input.remove(info)
    path = Path(sys.argv[1], test.name.removeprefix("test_"))
    onnx.save(test.model, f"{path}.onnx")
    expected = {f"out:{info.name}": v for info, v in zip(graph.output, wanted, strict=False)}
    np.savez(f"{path}.npz", **{f"in:{name}": v for name, v in feed.items()}, **expected)
