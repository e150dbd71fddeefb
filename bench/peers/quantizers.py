"""Usage: quantizers.py MODE SOURCE SAMPLES OUTPUT. TensorFlow's or ONNX Runtime's quantiser, by the output's name."""

import sys
from pathlib import Path

import numpy as np


def samples(path: str) -> list[dict[str, np.ndarray]]:
    with np.load(path) as file:
        return [dict(zip(file.files, values, strict=True)) for values in zip(*file.values(), strict=True)]


def by_tensorflow(mode: str, source: str, data: str, output: str) -> None:
    """It takes a SavedModel for `dynamic`, and a float .tflite file for `int8`."""
    import tensorflow as tf
    from tensorflow.lite.python.convert import mlir_quantize
    from tensorflow.lite.python.optimize.calibrator import Calibrator

    if mode == "int8":
        quantized = mlir_quantize(Calibrator(Path(source).read_bytes()).calibrate(lambda: iter(samples(data))))
    else:
        converter = tf.lite.TFLiteConverter.from_saved_model(source)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        quantized = converter.convert()
    Path(output).write_bytes(quantized)


def by_onnx_runtime(mode: str, source: str, data: str, output: str) -> None:
    """Without `reduce_range` it saturates on x86 without VNNI."""
    from onnxruntime import quantization

    settings = {"per_channel": True, "reduce_range": True}
    if mode == "dynamic":
        return quantization.quantize_dynamic(source, output, **settings)
    feeds = iter(samples(data))
    reader = type("Reader", (quantization.CalibrationDataReader,), {"get_next": lambda _: next(feeds, None)})()
    quantization.quantize_static(source, output, reader, activation_type=quantization.QuantType.QUInt8, **settings)


if __name__ == "__main__":
    (by_onnx_runtime if sys.argv[-1].endswith(".onnx") else by_tensorflow)(*sys.argv[1:])
