"""Takes each seed from a program to a verdict on every target, and shrinks and saves what fails."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import saved_case
from listing import listing
from program import SAMPLES, Invalid, Program
from sandbox import ABORTED
from shrink import shrink
from tally import Tally
from targets import TARGETS, Target
from worker import Case, Verdict, Worker

# One seed in this many is a TensorFlow function, which takes longer to trace and save than to try.
TENSORFLOW_EVERY = 5


@dataclass(frozen=True)
class Failure:
    program: Program
    target: str
    options: dict
    verdict: Verdict


def range_test(target: Target, verdict: Verdict) -> str | None:
    """The oracle's test for a program that may fail so, as its values are past what the target holds."""
    if verdict.kind == "wrong":
        return target.out_of_range
    if target.narrows and verdict.detail.startswith(ABORTED):
        return "oracle.divides_past_int32"
    return None


@dataclass
class Campaign:
    worker: Worker
    tally: Tally
    # None for the usual mix.
    source: str | None
    targets: list[str]
    # Where failures are saved. With None they are not shrunk either.
    folder: Path | None

    def try_seed(self, seed: int) -> None:
        program, case = self.generate(seed)
        options = {target: TARGETS[target].draw_options(seed) for target in self.targets}
        verdicts = {target: self.judge(program, case, target, options[target]) for target in self.targets}
        failures = []
        for target, verdict in verdicts.items():
            self.tally.add(program, target, verdict)
            if verdict.failed:
                failures.append(Failure(program, target, options[target], verdict))
        refused = [target for target, verdict in verdicts.items() if verdict.kind == "refused"]
        if refused and program.is_dynamic():
            failures += self.try_fixed_sizes(replace(program, feeds=(program.feeds[seed % SAMPLES],)), refused, options)
        self.report(seed, failures)

    def judge(self, program: Program, case: Case, target: str, options: dict) -> Verdict:
        verdict = self.worker.judge(case, target, options)
        test = range_test(TARGETS[target], verdict)
        if test and self.worker.ask_oracle(test, program):
            return Verdict("out of range")
        return verdict

    def generate(self, seed: int) -> tuple[Program, Case]:
        source = self.source or ("onnx" if seed % TENSORFLOW_EVERY else "tensorflow")
        for attempt in itertools.count():
            try:
                program, left_out = self.worker.ask_oracle("generate.generate", source, seed, attempt)
                case = self.worker.prepare(program)
            except Invalid as error:
                self.tally.discard(str(error))
            else:
                self.tally.add_program(program, left_out)
                return program, case

    def try_fixed_sizes(self, program: Program, targets: list[str], options: dict) -> Iterator[Failure]:
        """Fixing the sizes is what a user does after a refusal, and the only way that many programs reach Circle."""
        try:
            case = self.worker.prepare(program)
        except Invalid as error:
            self.tally.discard(str(error))
            return
        for target in targets:
            verdict = self.judge(program, case, target, options[target])
            self.tally.add(program, f"{target}, again with fixed sizes", verdict)
            if verdict.failed:
                yield Failure(program, target, options[target], verdict)

    def report(self, seed: int, failures: list[Failure]) -> None:
        shrunk = []
        for failure in failures:
            heading = f"seed {seed}, {failure.program.source} to {failure.target}: {failure.verdict.kind}"
            if not self.folder:
                print(f"{heading}: {failure.verdict.detail}", flush=True)
                continue
            # One cause often fails several targets.
            start = next((program for program in shrunk if self.fails(failure, program)), failure.program)
            values_of = partial(self.worker.ask_oracle, "oracle.all_values")
            name = f"{failure.program.source}-{seed}-{failure.target}"
            try:
                shrunk.append(shrink(start, partial(self.fails, failure), values_of))
                self.save(name, heading, replace(failure, program=shrunk[-1]))
            except Invalid as error:
                print(
                    f"{heading}: {failure.verdict.detail}\nNot saved, as the oracle is unsteady: {error}\n", flush=True
                )

    def fails(self, failure: Failure, program: Program) -> bool:
        try:
            verdict = self.judge(program, self.worker.prepare(program), failure.target, failure.options)
        except Invalid:
            return False
        return verdict.kind == failure.verdict.kind

    def save(self, name: str, heading: str, failure: Failure) -> None:
        case = self.worker.prepare(failure.program)
        verdict = self.worker.judge(case, failure.target, failure.options)
        about = f"{heading}: {verdict.detail if verdict.failed else f'not every time, {failure.verdict.detail}'}"
        text = listing(failure.program)
        saved_case.save(self.folder / name, case, failure.target, failure.options, about, text)
        place = " ".join([str(self.folder / name), *saved_case.flags(failure.options)])
        print(f"{about}\n{place}\n{text}\n", flush=True)
