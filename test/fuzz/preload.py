"""Imports the runtimes once, for every sandbox, and hides what they print as they load."""

import gc
import os

for stream in (1, 2):
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

# TensorFlow would choose its kernels by the CPU.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import ai_edge_litert.compiled_model  # noqa: E402
import ai_edge_litert.interpreter  # noqa: E402, F401
import onert.infer  # noqa: E402, F401
import onnxruntime  # noqa: E402, F401
import tensorflow  # noqa: E402, F401

# TensorFlow's many objects would otherwise be walked by every full collection.
gc.freeze()
