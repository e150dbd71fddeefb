"""Runs a file in tflite-runtime 2.14 or ONNX Runtime 1.16. Those have an environment of their own, so this file is also
the program that runs there."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PYTHON = Path(__file__).parents[2] / ".cache/old-runtimes/bin/python"
TIME_LIMIT_S = 120


def run(path, feeds, _check=False):
    with tempfile.TemporaryDirectory() as folder:
        samples = [f"{folder}/{index}.npz" for index in range(2 * len(feeds))]
        for sample, feed in zip(samples, feeds * 2, strict=True):
            np.savez(sample, **feed)
        done = subprocess.run([PYTHON, __file__, path, *samples], capture_output=True, text=True, timeout=TIME_LIMIT_S)
        if done.returncode:
            raise RuntimeError(f"{'aborted' if done.returncode < 0 else 'failed'}: {done.stderr[-300:]}")
        results = [dict(np.load(sample)) for sample in samples]
    return {"results": results[: len(feeds)], "again": results[len(feeds) :]}


def stated_release(path):
    """The file's `min_runtime_version`, as numbers."""
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes())
    [entry] = (entry for entry in model.metadata if entry.name == b"min_runtime_version")
    return [int(part) for part in bytes(model.buffers[entry.buffer].data).rstrip(b"\0").split(b".")]


def load(path):
    if path.endswith(".tflite"):
        from tflite_runtime.interpreter import Interpreter

        runner = Interpreter(path).get_signature_runner()
        return lambda feed: runner(**feed)
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(None, feed), strict=True))


if __name__ == "__main__":
    model = load(sys.argv[1])
    # Each sample's inputs are replaced by its outputs.
    for name in sys.argv[2:]:
        np.savez(name, **model(dict(np.load(name))))
