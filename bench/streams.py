"""Calls a streaming model chunk by chunk, with each NAME_next fed back as NAME."""

from itertools import cycle
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter


def onnx_stream(path: Path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options)
    state = {x.name: np.zeros(x.shape, np.float32) for x in session.get_inputs() if x.name != "audio"}
    outputs = ["y", *(f"{name}_next" for name in state)]

    def step(audio):
        y, *left = session.run(outputs, {"audio": audio, **state})
        state.update(zip(state, left, strict=True))
        return y

    return step


def tflite_stream(path: Path):
    interpreter = Interpreter(str(path), num_threads=1)
    runner = interpreter.get_signature_runner()
    inputs, outputs = runner.get_input_details(), runner.get_output_details()
    del runner
    interpreter.allocate_tensors()
    links = [(x["index"], outputs[f"{name}_next"]["index"]) for name, x in inputs.items() if name != "audio"]
    for x in inputs.values():
        interpreter.set_tensor(x["index"], np.zeros(x["shape"], np.float32))

    def step(audio):
        interpreter.set_tensor(inputs["audio"]["index"], audio)
        interpreter.invoke()
        for state, left in links:
            interpreter.set_tensor(state, interpreter.get_tensor(left))
        return interpreter.get_tensor(outputs["y"]["index"])

    return step


def checked(path: Path, sample) -> object:
    """The next call of a stream that has been right so far, and has heard the sample `passes` times; or the fault."""
    step = (onnx_stream if path.suffix == ".onnx" else tflite_stream)(path)
    audio, want = sample["audio"], sample["y"]
    chunks = [np.ascontiguousarray(chunk) for chunk in np.split(audio, audio.shape[1] // sample["chunk"], 1)]
    got = np.concatenate([step(chunk) for chunk in chunks], 1)
    if not np.allclose(got, want, rtol=1e-3, atol=1e-4 * np.abs(want).max()):
        return f"is off by {np.abs(got - want).max():.2g}"
    for chunk in chunks * (sample["passes"] - 1):
        step(chunk)
    following = cycle(chunks)
    return lambda: step(next(following))
