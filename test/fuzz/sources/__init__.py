"""Each source has `run_op`, which runs one step in its runtime, and `write`, which saves a whole program."""

from . import onnx_model, tensorflow_function

SOURCES = {"onnx": onnx_model, "tensorflow": tensorflow_function}
