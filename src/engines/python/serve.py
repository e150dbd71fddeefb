"""Serves one model to tensorferry over standard input and output.

A message is a line of JSON, followed by the bytes of the tensors that its `tensors` key describes.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# Runtimes print to descriptor 1, so the replies get a copy of it and all else goes to standard error.
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)

try:
    import numpy as np
    from runtimes import RUNTIMES, Array, Arrays, Job, Model, Tflite, Traced
except ModuleNotFoundError as error:
    replies.write(json.dumps({"missing": error.name, "tensors": []}).encode() + b"\n")
    replies.close()
    sys.exit()


class Header(TypedDict):
    name: str
    dtype: str
    shape: tuple[int, ...]
    bytes: int
    strings: list[str]


def decode(header: Header) -> Array:
    data = sys.stdin.buffer.read(header["bytes"])
    if header["dtype"] == "string":
        return np.array([text.encode() for text in header["strings"]], object).reshape(header["shape"])
    if header["dtype"] == "bfloat16":
        import ml_dtypes  # noqa: F401  (gives NumPy the type)
    return np.frombuffer(data, header["dtype"]).reshape(header["shape"]).copy()


def encode(name: str, value: Array) -> tuple[Header, bytes]:
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        strings = [text.decode(errors="replace") if isinstance(text, bytes) else str(text) for text in array.flat]
        return {"name": name, "dtype": "string", "shape": array.shape, "bytes": 0, "strings": strings}, b""
    data = array.tobytes()
    return {"name": name, "dtype": array.dtype.name, "shape": array.shape, "bytes": len(data), "strings": []}, data


def reply(message: Mapping[str, object], tensors: Arrays | None = None) -> None:
    encoded = [encode(name, value) for name, value in (tensors or {}).items()]
    replies.write(json.dumps({**message, "tensors": [header for header, _ in encoded]}).encode() + b"\n")
    replies.writelines(data for _, data in encoded)
    replies.flush()


def timed(model: Model, feed: Arrays) -> float:
    start = time.perf_counter()
    model.run(feed)
    return 1000 * (time.perf_counter() - start)


def load(format: str, job: Job, files: Arrays, scratch: str) -> Model:
    """A model that is not on disk comes as a tensor of bytes for each of its files."""
    for name, data in files.items():
        Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
        Path(scratch, name).write_bytes(data.tobytes())
    return RUNTIMES[format](replace(job, path=str(Path(scratch, job.path))))


def serve(scratch: str) -> None:
    model: Model
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        feed = {header["name"]: decode(header) for header in request.pop("tensors")}
        try:
            if request["call"] == "load":
                model = load(request["format"], Job(**request["job"]), feed, scratch)
                abilities = {"traces": isinstance(model, Traced), "delegates": isinstance(model, Tflite)}
                reply({"engine": model.engine, "inputs": model.inputs, **abilities})
            elif request["call"] == "run":
                reply({}, model.run(feed))
            elif request["call"] == "time":
                reply({"milliseconds": [timed(model, feed) for _ in range(request["calls"])]})
            elif request["call"] == "undelegated":
                reply({"ops": model.undelegated() if isinstance(model, Tflite) else []})
            else:
                reply({"spans": model.trace(feed) if isinstance(model, Traced) else []})
        except ModuleNotFoundError as error:
            reply({"missing": error.name})
        except Exception as error:
            reply({"error": " ".join(str(error).split())[:400] or type(error).__name__})


with tempfile.TemporaryDirectory() as folder:
    serve(folder)
# Unloading TensorFlow would take a second.
os._exit(0)
