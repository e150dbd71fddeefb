"""The error, size and speed of quantised models, beside those of the runtime's own quantiser."""

import json
import subprocess
import sys
import time
from pathlib import Path

from converters import LIMIT_SECONDS, OURS, OUTPUTS, Converter, tensorferry
from workspace import BENCH, CACHE, Failure, model, torch_python

TITLE = "Quantised"
HEADER = "| Model | Mode | Runtime | tensorferry | Its quantiser | Converting |\n| --- | --- | --- | --- | --- | --- |"
RUNTIMES = {"tflite": "LiteRT", "onnx": "ONNX Runtime"}
ROUNDS, ROUND_SECONDS = 15, 0.05

# By the name of the row: the function of models/trained.py, the title and the mode.
ROWS = {
    "int8-resnet": ("trained_resnet", "ResNet-18", "int8"),
    "int8-mobilenet-v2": ("trained_mobilenet_v2", "MobileNetV2", "int8"),
    "int8-mobilenet-v3": ("trained_mobilenet_v3", "MobileNetV3", "int8"),
    "int8-efficientnet": ("trained_efficientnet", "EfficientNet-B0", "int8"),
    "int8-lstm": ("trained_lstm", "Bidirectional LSTM", "int8"),
    "dynamic-lstm": ("trained_lstm", "Bidirectional LSTM", "dynamic"),
    "dynamic-gru": ("trained_gru", "GRU", "dynamic"),
    "dynamic-minilm": ("trained_minilm", "MiniLM-L6", "dynamic"),
}


def load(path: Path):
    """A function from a feed to the model's one output."""
    if path.suffix == ".onnx":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(path, options)
        return lambda feed: session.run(None, feed)[0]
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(str(path), num_threads=1).get_signature_runner()
    return lambda feed: runner(**feed)["y"]


def race(folder: str, *paths: str) -> None:
    """Prints each file's signal to noise, and the CPU time of one call in its best round."""
    import numpy as np
    from peers.quantizers import samples

    feeds = samples(f"{folder}/test.npz")
    source, *runs = (load(Path(path)) for path in (f"{folder}/model.onnx", *paths))
    want = np.array([source(feed) for feed in feeds])
    noises = [float(np.mean(np.square([run(feed) for feed in feeds] - want))) for run in runs]
    times = [np.inf] * len(runs)
    for _ in range(ROUNDS):
        for i, run in enumerate(runs):
            start, calls = time.process_time(), 0
            while time.process_time() < start + ROUND_SECONDS:
                run(feeds[0])
                calls += 1
            times[i] = min(times[i], (time.process_time() - start) / calls)
    decibels = [float(10 * np.log10(want.var() / max(noise, 1e-30))) for noise in noises]
    print(json.dumps(list(zip(decibels, times, strict=True))))


def describe(folder: Path, floats: Path, paths: list[Path]) -> list[str]:
    """A runtime can abort, so it gets a process of its own."""
    program = "import quantization, sys; quantization.race(*sys.argv[1:])"
    command = [sys.executable, "-B", "-c", program, folder, floats, *paths]
    done = subprocess.run(command, cwd=BENCH, capture_output=True, text=True, timeout=LIMIT_SECONDS)
    if done.returncode:
        return ["**does not run**"] if len(paths) == 1 else [describe(folder, floats, [path])[0] for path in paths]
    (_, float_seconds), *figures = json.loads(done.stdout.splitlines()[-1])
    return [
        f"{decibels:.1f} dB, {float_seconds / seconds:.2f}×, size {path.stat().st_size / floats.stat().st_size:.2f}"
        for path, (decibels, seconds) in zip(paths, figures, strict=True)
    ]


def peer(mode: str, samples: Path) -> Converter:
    def command(source, target, folder):
        path = folder / OUTPUTS[target]
        return [Path(sys.executable), BENCH / "peers/quantizers.py", mode, source, samples, path], path

    return Converter(f"the {mode} quantiser", command)


def table_rows(row: str):
    name, title, mode = ROWS[row]
    folder = model("trained", name, torch_python())
    source, samples = folder / "model.onnx", folder / "calibration.npz"
    ours = Converter("tensorferry", tensorferry("--quantize", mode, *(["--calibrate", samples] * (mode == "int8"))))
    for target, runtime in RUNTIMES.items():
        floats = OURS.result(source, target)
        converted = ours.convert(source, target, CACHE / "output" / "quantized")
        given = OURS.result(source, "savedmodel") if (mode, target) == ("dynamic", "tflite") else floats
        try:
            theirs = [peer(mode, samples).convert(given, target, CACHE / "output" / "quantized by peer").path]
        except Failure:
            theirs = []
        cells = [*describe(folder, floats, [converted.path, *theirs]), "**fails**"][:2]
        yield f"| {' | '.join([title, f'`{mode}`', runtime, *cells, f'{converted.seconds:.0f} s'])} |"
