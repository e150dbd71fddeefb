"""Whether full-size models run whole on LiteRT's GPU accelerator, with the right values. Nothing is timed."""

import re
import subprocess
import sys
import time
from pathlib import Path

from converters import LIMIT_SECONDS, OURS_FOR_GPU
from workspace import BENCH, PROJECT, Failure, model, torch_python

TITLE = "On the GPU accelerator"
HEADER = "| Model | tensorferry `--device gpu` | litert-torch |\n| --- | --- | --- |"
TOLERANCE = 1e-3

# By the name of the row: the function of models/pytorch.py, and the title.
ROWS = {
    "gpu-vit": ("vit", "ViT-B/16"),
    "gpu-swin": ("swin", "Swin-T"),
    "gpu-convnext": ("convnext", "ConvNeXt-T"),
    "gpu-minilm": ("bert", "MiniLM-L6"),
    "gpu-llama": ("llama", "Llama, 135 million parameters"),
}


def outcome(path: Path, sample: Path) -> str:
    """Runs the file in a process of its own, whose log alone says which operators were turned down."""
    program = "import gpu, sys; gpu.run(*sys.argv[1:])"
    command = [sys.executable, "-B", "-c", program, path, sample]
    try:
        done = subprocess.run(command, cwd=BENCH, capture_output=True, text=True, timeout=LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"takes over {LIMIT_SECONDS} s"
    if done.returncode == 0:
        return done.stdout.splitlines()[-1]
    names = sorted(set(re.findall(r"^(?!INFO|ERROR|WARNING)([A-Z][A-Z_0-9]+): ", done.stderr, re.MULTILINE)))
    return f"**turned down**: {', '.join(f'`{name}`' for name in names)}" if names else "**fails to run**"


def until_idle() -> None:
    """Reading a result times out after some seconds, and a software driver takes longer over a large model."""
    used = -1.0
    while time.process_time() - used > 0.1:
        used = time.process_time()
        time.sleep(1)


def run(path: str, sample: str) -> None:
    # The tests have a module `runtimes` too.
    sys.path.insert(0, str(PROJECT / "test/python"))
    sys.modules.pop("runtimes", None)
    import devices
    import numpy as np

    with np.load(sample) as file:
        inputs = [file[key] for key in file.files if key.startswith("in:")]
        want = file["out:y"]
    gpu = devices.Gpu(path)
    [got] = gpu.run(dict(zip(gpu.inputs, inputs, strict=True)), until_idle).values()
    error = np.abs(got - want).max() / np.abs(want).max()
    verdict = "whole" if error <= TOLERANCE else "**wrong**"
    print(f"{verdict}, {gpu.ops.total():,} operators, error {error:.0e}")


def table_row(row: str) -> str:
    name, title = ROWS[row]
    folder = model("pytorch", name, torch_python())
    try:
        ours = outcome(OURS_FOR_GPU.result(folder / "model.onnx", "tflite"), folder / "sample.npz")
    except Failure as failure:
        ours = f"**refused**: `{failure}`"
    return f"| {title} | {ours} | {outcome(folder / 'litert-torch.tflite', folder / 'sample.npz')} |"
