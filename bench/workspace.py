"""What the benchmark keeps between runs, under .cache/bench: the peers' environments and the models."""

import ast
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

BENCH = Path(__file__).parent
PROJECT = BENCH.parent
CACHE = PROJECT / ".cache" / "bench"
TORCH_PACKAGES = ["python=3.13", "pytorch-cpu=2.10", "timm=1.0.27", "transformers=5.9", "onnx", "onnxscript", "pip"]


class Failure(Exception):
    """A converter or its result failed. The table shows the message in place of a figure."""


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cached(folder: Path, recipe: str, make: Callable[[], object]) -> Path:
    """Calls `make` unless `folder` was already made from the same recipe."""
    stamp, digest = folder / "recipe.sha256", sha256(recipe.encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        note(f"Making {folder.relative_to(PROJECT)}, once")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make()
        stamp.write_text(digest)
    return folder


def peer_python(peer: str) -> Path:
    """The peers pin versions that clash with each other, so each has an environment of its own."""
    folder, requirements = CACHE / "envs" / peer, BENCH / "peers" / f"{peer}.txt"
    python = folder / "bin" / "python"

    def install():
        base = os.environ.get("ONNX2TF_PYTHON", "python3.12") if peer == "onnx2tf" else sys.executable
        if not shutil.which(base) or subprocess.run([base, "-m", "venv", folder]).returncode:
            raise Failure("needs python3.12 on PATH, or ONNX2TF_PYTHON")
        if subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements]).returncode:
            raise Failure("does not install")

    cached(folder, requirements.read_text(), install)
    return python


def torch_python() -> Path:
    """PyTorch comes from conda-forge, since PyPI's brings gigabytes of CUDA. litert-torch installs on top of it."""
    folder, requirements = CACHE / "envs" / "litert-torch", BENCH / "peers" / "litert-torch.txt"
    python = folder / "conda" / "bin" / "python"

    def install():
        if not shutil.which("micromamba"):
            raise Failure("needs micromamba on PATH")
        create = ["micromamba", "create", "--quiet", "-y", "-p", folder / "conda", "-c", "conda-forge", *TORCH_PACKAGES]
        for command in (create, [python, "-m", "pip", "install", "--quiet", "-r", requirements]):
            if subprocess.run(command).returncode:
                raise Failure("does not install")

    cached(folder, f"{TORCH_PACKAGES} {requirements.read_text()}", install)
    return python


def model(family: str, name: str, python: Path | str = sys.executable) -> Path:
    """The folder that the function `name` of models/`family`.py fills with a model and its samples."""
    folder = CACHE / "models" / name
    recipe = ast.dump(ast.parse((BENCH / "models" / f"{family}.py").read_text()))
    program = f"import pathlib, sys, models.{family} as family; family.{name}(pathlib.Path(sys.argv[1]))"

    def build():
        done = subprocess.run([python, "-c", program, folder], cwd=BENCH, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)

    return cached(folder, recipe, build)
