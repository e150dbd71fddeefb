"""The two kinds of measurement: how fast a converted model runs, and what converting it costs."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import chdir
from dataclasses import dataclass, field
from multiprocessing import forkserver
from pathlib import Path
from statistics import median, quantiles

from converters import Converter
from workspace import BENCH, CACHE, Failure

# A runtime can abort, so each race has a process of its own. This process imports no runtime and stays small,
# because a child's peak memory starts from its parent's.
RACES = multiprocessing.get_context("forkserver")


def start_races() -> None:
    """Imports the runtimes once, in the process that races are forked from, with their logging thrown away."""
    RACES.set_forkserver_preload(["runtimes"])
    stderr = os.dup(2)
    with open(os.devnull, "w") as nowhere, chdir(BENCH):
        os.dup2(nowhere.fileno(), 2)
        forkserver.ensure_running()
    os.dup2(stderr, 2)


@dataclass
class Figure:
    name: str
    unit: str
    samples: list[float] = field(default_factory=list)
    failure: str | None = None

    @property
    def median(self) -> float:
        return median(self.samples)

    @property
    def spread(self) -> float:
        """Half the interquartile range, as a share of the median."""
        low, _, high = quantiles(self.samples, method="inclusive")
        return (high - low) / 2 / self.median


@dataclass(frozen=True)
class Entry:
    """`source`, converted to `target` and run on `sample`. With no converter the source itself runs."""

    converter: Converter | None
    source: Path
    target: str
    sample: Path
    label: str = ""
    # The error allowed, as a share of the largest value.
    tolerance: float = 1e-4

    @property
    def name(self) -> str:
        return self.label or self.converter.name


def race_here(*arguments):
    import runtimes

    return runtimes.race(*arguments)


def race(models: list[tuple[Path, Path, float]], timed: bool) -> list[list[float] | str]:
    try:
        with ProcessPoolExecutor(1, RACES) as pool:
            return pool.submit(race_here, models, timed).result()
    except BrokenProcessPool:
        if len(models) == 1:
            return ["aborts its runtime"]
    faults = [race([model], False)[0] for model in models]
    if not any(faults):
        return ["aborts its runtime"] * len(models)
    others = iter(race([model for model, fault in zip(models, faults, strict=True) if not fault], timed))
    return [fault or next(others) for fault in faults]


def latency(*entries: Entry) -> list[Figure]:
    figures, running, models = [Figure(entry.name, "ms") for entry in entries], [], []
    for entry, figure in zip(entries, figures, strict=True):
        try:
            path = entry.converter.result(entry.source, entry.target) if entry.converter else entry.source
        except Failure as failure:
            figure.failure = str(failure)
            continue
        running.append(figure)
        models.append((path, entry.sample, entry.tolerance))
    for figure, result in zip(running, race(models, True), strict=True):
        figure.samples, figure.failure = ([], result) if isinstance(result, str) else (result, None)
    return figures


def conversion(*entries: Entry, rounds: int = 3) -> tuple[list[Figure], list[Figure]]:
    """Seconds and peak megabytes of each conversion. The converters take turns, and each first result is checked."""
    times, peaks = ([Figure(entry.name, unit) for entry in entries] for unit in ("s", "MB"))
    folder = CACHE / "output" / "conversion"
    for turn in range(rounds):
        for entry, time, peak in zip(entries, times, peaks, strict=True):
            if time.failure:
                continue
            try:
                done = entry.converter.convert(entry.source, entry.target, folder)
                if turn == 0 and (fault := race([(done.path, entry.sample, entry.tolerance)], False)[0]):
                    raise Failure(fault)
                time.samples.append(done.seconds)
                peak.samples.append(done.megabytes)
            except Failure as failure:
                time.failure = peak.failure = str(failure)
    shutil.rmtree(folder)
    return times, peaks
