"""The tests' one Python process. Each line on standard input calls a function of a module in this folder.

Arguments and results are JSON, in which arrays travel as {"$tensor": dtype, "shape": [...], "data": ...}.
"""

import base64
import importlib
import json
import os
import sys
import traceback
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "-1")
sys.dont_write_bytecode = True
warnings.filterwarnings("ignore")

import ml_dtypes  # noqa: E402, F401  (teaches NumPy the name bfloat16)
import numpy as np  # noqa: E402


def decode(item):
    if "$tensor" not in item:
        return item
    if item["$tensor"] == "string":
        return np.array(item["data"], object).reshape(item["shape"])
    return np.frombuffer(base64.b64decode(item["data"]), item["$tensor"]).reshape(item["shape"]).copy()


def encode(value):
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        texts = [text.decode() if isinstance(text, bytes) else text for text in array.ravel().tolist()]
        if not all(isinstance(text, str) for text in texts):
            raise TypeError(f"{type(value).__name__} cannot be sent")
        return {"$tensor": "string", "shape": array.shape, "data": texts}
    return {"$tensor": array.dtype.name, "shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}


def main():
    # Libraries print to standard output, so replies go to a descriptor of their own.
    replies = os.fdopen(3, "w")
    for line in sys.stdin:
        request = json.loads(line, object_hook=decode)
        try:
            module, function = request["function"].rsplit(".", 1)
            result = getattr(importlib.import_module(module), function)(*request["arguments"])
            reply = json.dumps({"result": result}, default=encode)
        except Exception:
            reply = json.dumps({"error": traceback.format_exc(limit=-6)[-6000:]})
        print(reply, file=replies, flush=True)


main()
