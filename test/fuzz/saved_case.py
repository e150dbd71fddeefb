"""A failure as a folder: the model, `case.json`, and a `sample-N.npz` for each call.

A sample holds inputs (`in:NAME`), the oracle's outputs (`out:NAME`), and how far rounding moves them (`spread:NAME`).
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from compare import Expectation
from worker import Case


def save(folder: Path, case: Case, target: str, options: dict, about: str, listing: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    model = case.model.name.removeprefix("source-")
    shutil.move(case.model, folder / model)
    for index, (feed, expectation) in enumerate(zip(case.feeds, case.expectations, strict=True)):
        expectation.widen_fully()
        arrays = {f"in:{name}": x for name, x in feed.items()}
        for name, output, spread in zip(case.outputs, expectation.outputs, expectation.spreads, strict=True):
            arrays |= {f"out:{name}": output, f"spread:{name}": spread}
        np.savez_compressed(folder / f"sample-{index}.npz", **arrays)
    description = {"about": about, "model": model, "targets": [target], "flags": flags(options), "options": options}
    description["needs"] = [sorted(needs) for needs in case.needs]
    (folder / "case.json").write_text(json.dumps(description, indent=2) + "\n")
    (folder / "program.txt").write_text(listing + "\n")


def flags(options: dict) -> list[str]:
    """The command's spelling of the library's options."""
    words = []
    for key, value in options.items():
        if key != "to":
            flag = "--" + re.sub("([A-Z])", r"-\1", key).lower()
            words += [flag] if value is True else [flag, str(value)]
    return words


def load(folder: Path) -> tuple[Case, str, dict]:
    description = json.loads((folder / "case.json").read_text())
    samples = [dict(np.load(path)) for path in sorted(folder.glob("sample-*.npz"))]
    target = description["targets"][0]
    expectations = [expectation_of(sample) for sample in samples]
    feeds = [part(sample, "in:") for sample in samples]
    outputs = list(part(samples[0], "out:"))
    case = Case(
        folder / description["model"], feeds, outputs, expectations, [set(needs) for needs in description["needs"]]
    )
    return case, target, description["options"]


def expectation_of(sample: dict) -> Expectation:
    outputs, spreads = (list(part(sample, prefix).values()) for prefix in ("out:", "spread:"))
    return Expectation(outputs, spreads=spreads)


def part(sample: dict, prefix: str) -> dict[str, np.ndarray]:
    return {key.removeprefix(prefix): x for key, x in sample.items() if key.startswith(prefix)}
