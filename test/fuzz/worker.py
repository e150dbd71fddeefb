"""Converts one model to one target, runs the result, and gives a verdict."""

import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from compare import Expectation
from converter import Converter
from devices import LARGEST_ARENA
from program import Invalid, Program, output_name
from sandbox import Died, Failed, Sandbox
from targets import TARGETS

MODEL_FILES = {"onnx": "model.onnx", "tensorflow": "saved_model"}
FAILURES = ("wrong", "does not run", "crash")


@dataclass
class Case:
    model: Path
    feeds: list[dict]
    outputs: list[str]
    # One for each feed, by whether the runtime saturates.
    expectations: dict[bool, list[Expectation]]
    # The options that its values call for.
    needs: set[str]

    def completed(self, target: str, options: dict) -> dict:
        """The options, with the flag that extreme values call for."""
        is_needed = not self.needs.isdisjoint({"allowExtremes", f"allowExtremes in {target}"})
        adds_flag = is_needed and "allowExtremes" in TARGETS[target].variations
        return options | {"allowExtremes": True} if adds_flag else options

    def expected_of(self, target: str, options: dict) -> list[Expectation]:
        is_guarded = "allowExtremes" in self.completed(target, options)
        return self.expectations[TARGETS[target].saturates and not is_guarded]


@dataclass
class Verdict:
    # "pass", "refused", "out of range", or one of FAILURES.
    kind: str
    detail: str = ""
    elements: Counter = field(default_factory=Counter)
    calls_left_out: int = 0

    @property
    def failed(self) -> bool:
        return self.kind in FAILURES


def names_allow_empty(answer: dict) -> bool:
    return any("--allow-empty" in note for note in answer.get("notes", []))


class Worker:
    """The processes and the scratch folder of one worker."""

    def __init__(self, build: Path):
        self.folder = Path(tempfile.mkdtemp(prefix="tensorferry-fuzz-"))
        self.converter = Converter(build)
        # Apart, since the oracle turns optimisers off, and a bad file may damage the memory of what runs it.
        self.oracle = Sandbox(self.folder / "oracle.log")
        self.runtimes = {name: Sandbox(self.folder / f"{name}.log", TARGETS[name].environment) for name in TARGETS}

    def close(self) -> None:
        for process in (self.converter, self.oracle, *self.runtimes.values()):
            process.stop()
        shutil.rmtree(self.folder)

    def prepare(self, program: Program) -> Case:
        """Writes the program's model, in place of the one before."""
        model = self.folder / f"source-{MODEL_FILES[program.source]}"
        calls = self.ask_oracle("oracle.calls", program)
        needs = set().union(*(call.needs for call in calls))

        def expectation_of(sample: int, saturates: bool) -> Expectation:
            perturbed = partial(self.perturbed_outputs, program, sample, saturates)
            return Expectation(calls[sample].outputs, saturates, perturbed)

        exact = [expectation_of(sample, False) for sample in range(len(calls))]
        lenient = [expectation_of(i, True) if call.overflows else exact[i] for i, call in enumerate(calls)]
        expectations = {False: exact, True: lenient}
        whole = self.ask_oracle("oracle.write", program, str(model))
        for expectation, results in zip(exact, whole or [], strict=False):
            if expectation.problem(results, Counter()):
                raise Invalid("the source's runtime disagrees with its own kernels")
        names = [output_name(index) for index in range(len(program.main.results))]
        return Case(model, list(program.feeds), names, expectations, needs)

    def perturbed_outputs(self, program: Program, sample: int, saturates: bool, runs: range) -> list:
        return self.ask_oracle("oracle.perturbed_outputs", program, sample, saturates, runs)

    def ask_oracle(self, function: str, *arguments):
        try:
            return self.oracle.call(function, *arguments)
        except Died as error:
            raise Invalid(f"in the source, {error}") from None

    def convert(self, case: Case, model: Path, target: str, options: dict) -> dict:
        if earlier := TARGETS[target].through:
            answer = self.convert(case, model, earlier, case.completed(earlier, options | TARGETS[earlier].options))
            if "notes" not in answer:
                return answer
            model = self.folder / TARGETS[earlier].file
        options = options | {"output": str(self.folder / TARGETS[target].file)}
        answer = self.converter.convert(model, options)
        # As a user would, whose tensors may be empty. Without that note, the file has to take them as it is.
        if "allowEmpty" in case.needs and TARGETS[target].takes_empty_inputs and names_allow_empty(answer):
            return self.converter.convert(model, options | {"allowEmpty": True})
        return answer

    def judge(self, case: Case, target: str, options: dict) -> Verdict:
        path = str(self.folder / TARGETS[target].file)
        options = case.completed(target, options)
        answer = self.convert(case, case.model, target, options)
        if "refusal" in answer:
            return Verdict("refused", answer["refusal"])
        if "crash" in answer:
            return Verdict("crash", answer["crash"])
        if answer.get("arenaBytes", 0) > LARGEST_ARENA:
            return Verdict("out of range")
        verdict = self.run(case, target, options, path)
        if verdict.failed:
            # The next file is not to be blamed for what this one did to the process.
            self.runtimes[target].stop()
        return verdict

    def run(self, case: Case, target: str, options: dict, path: str) -> Verdict:
        expectations = case.expected_of(target, options)
        calls = [
            index
            for index, feed in enumerate(case.feeds)
            if TARGETS[target].takes_empty_inputs or all(x.size for x in [*feed.values(), *expectations[index].outputs])
        ]
        feeds = [case.feeds[index] for index in calls]
        try:
            report = self.runtimes[target].call(TARGETS[target].runner, path, feeds, True)
        except Failed as error:
            return Verdict("does not run", str(error))
        if sorted(report["outputs"]) != sorted(case.outputs):
            return Verdict("wrong", f"the outputs are {report['outputs']}")
        elements = Counter()
        for call, results in enumerate(report["results"] + report["again"]):
            expectation = expectations[calls[call % len(calls)]]
            outputs = [results[name] for name in case.outputs]
            if TARGETS[target].narrows:
                outputs = [got.astype(want.dtype) for got, want in zip(outputs, expectation.outputs, strict=True)]
            if problem := expectation.problem(outputs, elements, TARGETS[target].slack):
                return Verdict("wrong", f"call {call}, {problem}")
        return Verdict("pass", elements=elements, calls_left_out=len(case.feeds) - len(calls))
