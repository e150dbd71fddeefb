"""Checks models in their runtimes and times them against each other, on one thread."""

import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import streams
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

Call = Callable[[], list[np.ndarray]]
ROUNDS, ROUND_SECONDS = 15, 0.1


def bind(feed: dict, name: str, shape) -> np.ndarray:
    """Peers number the inputs or add to their names, and some move the channels of an image."""
    if numbered := re.search(r"args_(\d+)", name):
        name = list(feed)[int(numbered[1])]
    array = feed[name] if name in feed else next(x for key, x in feed.items() if key in name or len(feed) == 1)
    channels_first = array.ndim == 4 and tuple(shape[1:]) == (array.shape[3], *array.shape[1:3])
    return np.ascontiguousarray(array.transpose(0, 3, 1, 2)) if channels_first else array


def onnx_call(path: Path, feed: dict) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options)
    arrays = {value.name: bind(feed, value.name, value.shape) for value in session.get_inputs()}
    return lambda: session.run(None, arrays)


def tflite_call(path: Path, feed: dict) -> Call:
    interpreter = Interpreter(str(path), num_threads=1)
    arrays = {x["index"]: bind(feed, x["name"], x["shape"]).astype(x["dtype"]) for x in interpreter.get_input_details()}
    for index, array in arrays.items():
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    outputs = [x["index"] for x in interpreter.get_output_details()]

    def call():
        for index, array in arrays.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return call


def circle_call(path: Path, feed: dict) -> Call:
    from onert import infer

    session = infer.session(str(path))
    return lambda: session.infer(list(feed.values()))


def saved_model_call(path: Path, feed: dict) -> Call:
    loaded = tf.saved_model.load(str(path))
    specs = loaded.signatures["serving_default"].structured_input_signature[1]
    tensors = {name: tf.constant(bind(feed, name, spec.shape)) for name, spec in specs.items()}
    return lambda: [x.numpy() for x in loaded.signatures["serving_default"](**tensors).values()]


def checked(path: Path, sample: Path, tolerance: float) -> Call | str:
    """The model's call on the sample if its first answer is right, and otherwise what went wrong."""
    with np.load(sample) as file:
        if "chunk" in file:
            return streams.checked(path, file)
        feed = {key[3:]: file[key] for key in file.files if key.startswith("in:")}
        wanted = [file[key] for key in file.files if key.startswith("out:")]
    load = {".onnx": onnx_call, ".tflite": tflite_call, ".circle": circle_call}.get(path.suffix, saved_model_call)
    try:
        call = load(path, feed)
        results = {x.shape: x for x in call()}
    except Exception as error:
        return f"does not run: {' '.join(str(error).split())[:120]}"
    # Peers rename and reorder outputs. In these models their shapes tell them apart.
    for want in wanted:
        if want.shape not in results:
            return f"gives the shapes {list(results)}, not {want.shape}"
        if not np.allclose(results[want.shape], want, rtol=1e-3, atol=tolerance * np.abs(want).max()):
            return (
                f"is off by {np.abs(results[want.shape] - want).max():.2g} where values reach {np.abs(want).max():.2g}"
            )
    return call


def milliseconds(call: Call) -> float:
    """The median of the calls that fit into one round."""
    times, end = [], time.perf_counter() + ROUND_SECONDS
    while (start := time.perf_counter()) < end:
        call()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def race(entries: list[tuple[Path, Path, float]], timed: bool) -> list[list[float] | str]:
    """For each (model, sample, tolerance), its milliseconds in every round, or its fault. They take turns."""
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    calls = [checked(*entry) for entry in entries]
    results = [call if isinstance(call, str) else [] for call in calls]
    for _ in range(ROUNDS if timed else 0):
        for call, times in zip(calls, results, strict=True):
            if callable(call):
                times.append(milliseconds(call))
    return results
