"""Converts random graphs to every target, and holds the results against the source's runtime."""

import argparse
import itertools
import os
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The environment is how these reach the sandboxes. It has to be set before NumPy loads.
os.environ.update(
    PYTHONPATH=os.pathsep.join([str(ROOT / "test/fuzz"), str(ROOT / "test/python")]),
    PYTHONDONTWRITEBYTECODE="1",
    PYTHONWARNINGS="ignore",
    TF_CPP_MIN_LOG_LEVEL="3",
    CUDA_VISIBLE_DEVICES="-1",
    # The tensors are small, and idle threads spin.
    OPENBLAS_NUM_THREADS="1",
    OMP_NUM_THREADS="1",
    TF_NUM_INTRAOP_THREADS="1",
    TF_NUM_INTEROP_THREADS="1",
)
sys.path.append(str(ROOT / "test/python"))
sys.dont_write_bytecode = True
warnings.filterwarnings("ignore")

import ci_seeds  # noqa: E402
import saved_case  # noqa: E402
from campaign import Campaign  # noqa: E402
from sandbox import Failed  # noqa: E402
from tally import Tally  # noqa: E402
from targets import DEVICES, FORMATS, TARGETS  # noqa: E402
from worker import MODEL_FILES, Worker  # noqa: E402


def parse_arguments():
    parser = argparse.ArgumentParser(prog="npm run test:fuzz --", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--count", type=int, help="how many seeds from there on (default: the seeds of CI)")
    parser.add_argument("--seeds", type=int, nargs="+", help="these seeds, in place of a range")
    parser.add_argument("--source", choices=MODEL_FILES, help="only this source")
    parser.add_argument("--target", choices=TARGETS, action="append", help="these, in place of the formats")
    parser.add_argument("--devices", action="store_true", help="the devices, in place of the formats")
    parser.add_argument("--jobs", type=int, default=2, help="how many workers (default: 2)")
    parser.add_argument("--build", type=Path, default=ROOT / "dist", help="the built library (default: dist)")
    parser.add_argument("--save", type=Path, default=ROOT / ".cache/fuzz", help="the folder for shrunk failures")
    parser.add_argument("--no-shrink", action="store_true", help="only list the failures")
    parser.add_argument("--replay", type=Path, nargs="+", help="try these saved failures again")
    return parser.parse_args()


def seeds_of(options):
    if options.seeds:
        return options.seeds
    if options.first or options.count:
        return range(options.first, options.first + (options.count or ci_seeds.COUNT))
    return ci_seeds.DEVICE_SEEDS if options.devices else ci_seeds.SEEDS


def run_campaign(options) -> int:
    # The workers share one iterator, so each seed is taken once.
    seeds = iter(seeds_of(options))
    stopping = threading.Event()
    folder = None if options.no_shrink else options.save
    targets = options.target or (DEVICES if options.devices else FORMATS)
    tally = Tally()

    def work(_):
        with closing(Worker(options.build)) as worker:
            campaign = Campaign(worker, tally, options.source, targets, folder)
            for seed in itertools.takewhile(lambda _: not stopping.is_set(), seeds):
                try:
                    campaign.try_seed(seed)
                except Failed as error:
                    print(f"seed {seed}: the generator or the oracle has a fault: {error}", flush=True)
                    tally.add_own_fault()

    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            list(pool.map(work, range(options.jobs)))
        except KeyboardInterrupt:
            print("Interrupted.")
        finally:
            stopping.set()
    print(tally.summary())
    return tally.failures()


def replay(options) -> int:
    failures = 0
    with closing(Worker(options.build)) as worker:
        for folder in options.replay:
            verdict = worker.judge(*saved_case.load(folder))
            failures += verdict.failed
            print(f"{verdict.kind:14}{folder.name}  {verdict.detail}", flush=True)
    return failures


if __name__ == "__main__":
    arguments = parse_arguments()
    run = replay if arguments.replay else run_campaign
    sys.exit(1 if run(arguments) else 0)
