"""Each converter as its users call it: one whole process, whose time and peak memory are measured."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Timer

from workspace import BENCH, CACHE, PROJECT, Failure, cached, peer_python

OUTPUTS = {"onnx": "model.onnx", "savedmodel": "saved_model", "tflite": "model.tflite", "circle": "model.circle"}
LIMIT_SECONDS = 600


@dataclass(frozen=True)
class Conversion:
    path: Path
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Converter:
    name: str
    # Takes the source, the target and an empty folder. Gives the command, and where that puts the result.
    command: Callable[[Path, str, Path], tuple[list, Path]]

    def convert(self, source: Path, target: str, folder: Path) -> Conversion:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if self is ONNX2TF:
            # It writes a simplified model over its source.
            for data in source.parent.glob(f"{source.name}.data"):
                shutil.copy(data, folder)
            source = Path(shutil.copy(source, folder))
        command, path = self.command(source, target, folder)
        # onnx2tf starts programs of its own environment by name.
        environment = os.environ | {"PATH": f"{Path(shutil.which(command[0])).parent}:{os.environ['PATH']}"}
        with open(folder / "log.txt", "w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=environment)
            limit = Timer(LIMIT_SECONDS, process.kill)
            limit.start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            limit.cancel()
            if seconds >= LIMIT_SECONDS:
                raise Failure(f"takes over {LIMIT_SECONDS} s")
            if status or not path.exists():
                log.seek(0)
                raise Failure((log.read().strip().splitlines() or ["it wrote no model"])[-1][:160])
        return Conversion(path, seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)

    def result(self, source: Path, target: str) -> Path:
        """A peer's result is kept with the model. Ours is made again in every run."""
        folder = source.parent / f"{source.name} to {target} by {self.name}"
        if self.name.startswith(OURS.name):
            return self.convert(source, target, CACHE / "output" / folder.relative_to(CACHE / "models")).path
        command, path = self.command(source, target, folder)
        pins = [file.read_text() for file in sorted((BENCH / "peers").glob("*.txt"))]
        arguments = [part for part in command if isinstance(part, str)]
        cached(folder, str([pins, arguments]), lambda: self.convert(source, target, folder))
        return path


def tensorferry(*flags):
    def command(source, target, folder):
        path = folder / OUTPUTS[target]
        return ["node", PROJECT / "dist/cli/main.js", "convert", source, "--to", target, "-o", path, *flags], path

    return command


def streaming(steps: int) -> Converter:
    return Converter(f"tensorferry for {steps} steps", tensorferry("--stream", f"time={steps}"))


def tf2onnx(*flags):
    def command(source, target, folder):
        kind, path = "--tflite" if source.suffix == ".tflite" else "--saved-model", folder / OUTPUTS[target]
        program = [peer_python("tf2onnx"), "-m", "tf2onnx.convert"]
        return [*program, kind, source, "--opset", "18", "--output", path, *flags], path

    return command


def onnx2tf(source, target, folder):
    command = [peer_python("onnx2tf"), "-m", "onnx2tf", "-i", source, "-o", folder, "-n"]
    return (command, folder / f"{source.stem}_float32.tflite") if target == "tflite" else ([*command, "-fdosm"], folder)


def script(text: str):
    def command(source, target, folder):
        path = folder / OUTPUTS[target]
        return [Path(sys.executable), "-c", f"import sys; source, output = sys.argv[1:]; {text}", source, path], path

    return command


OURS = Converter("tensorferry", tensorferry())
OURS_FOR_GPU = Converter("tensorferry for the GPU", tensorferry("--device", "gpu"))
OURS_DYNAMIC = Converter("tensorferry, dynamic", tensorferry("--quantize", "dynamic"))
TF2ONNX = Converter("tf2onnx", tf2onnx())
TF2ONNX_NCHW = Converter("tf2onnx NCHW", tf2onnx("--inputs-as-nchw", "image"))
ONNX2TF = Converter("onnx2tf", onnx2tf)
TFLITE_CONVERTER = Converter(
    "TFLiteConverter",
    script(
        "import tensorflow as tf; open(output, 'wb').write(tf.lite.TFLiteConverter.from_saved_model(source).convert())"
    ),
)
TFLITE_CONVERTER_DYNAMIC = Converter(
    "TFLiteConverter, dynamic",
    script(
        "import tensorflow as tf; converter = tf.lite.TFLiteConverter.from_saved_model(source); "
        "converter.optimizations = [tf.lite.Optimize.DEFAULT]; open(output, 'wb').write(converter.convert())"
    ),
)
KERAS_EXPORT = Converter("Keras export", script("import keras; keras.models.load_model(source).export(output)"))
