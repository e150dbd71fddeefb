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
from needs import EXTREMES_IF_SATURATING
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
    # One for each feed.
    expectations: list[Expectation]
    # For each feed, the options that its values call for.
    needs: list[set[str]]

    def ordinary_calls(self, target: str) -> list[int]:
        """Those that need no `allowExtremes`."""
        reasons = {"allowExtremes", f"allowExtremes in {target}"}
        if TARGETS[target].saturates:
            reasons.add(EXTREMES_IF_SATURATING)
        return [call for call, needs in enumerate(self.needs) if reasons.isdisjoint(needs)]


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


def says(answer: dict, words: str) -> bool:
    return any(words in note for note in answer.get("notes", []))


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
        expectations = [
            Expectation(call.outputs, partial(self.ask_oracle, "oracle.perturbed_outputs", program, sample))
            for sample, call in enumerate(calls)
        ]
        whole = self.ask_oracle("oracle.write", program, str(model))
        for expectation, results in zip(expectations, whole or [], strict=False):
            if expectation.problem(results, Counter()):
                raise Invalid("the source's runtime disagrees with its own kernels")
        names = [output_name(index) for index in range(len(program.main.results))]
        return Case(model, list(program.feeds), names, expectations, [call.needs for call in calls])

    def ask_oracle(self, function: str, *arguments):
        try:
            return self.oracle.call(function, *arguments)
        except Died as error:
            raise Invalid(f"in the source, {error}") from None

    def convert(self, case: Case, model: Path, target: str, options: dict) -> dict:
        if earlier := TARGETS[target].through:
            first = self.convert(case, model, earlier, options | TARGETS[earlier].options)
            if "notes" not in first:
                return first
            answer = self.convert_directly(case, self.folder / TARGETS[earlier].file, target, options)
            return answer | {"notes": first["notes"] + answer.get("notes", [])}
        return self.convert_directly(case, model, target, options)

    def convert_directly(self, case: Case, model: Path, target: str, options: dict) -> dict:
        options = options | {"output": str(self.folder / TARGETS[target].file)}
        answer = self.converter.convert(model, options)
        # As a user would, whose tensors may be empty. Without that note, the file has to take them as it is.
        has_empties = any("allowEmpty" in needs for needs in case.needs)
        if has_empties and TARGETS[target].takes_empty_inputs and says(answer, "--allow-empty"):
            return self.converter.convert(model, options | {"allowEmpty": True})
        return answer

    def judge(self, case: Case, target: str, options: dict) -> Verdict:
        """A file has to be right in every call, unless its summary says that it is not made for infinity."""
        answer = self.convert(case, case.model, target, options)
        if "refusal" in answer:
            return Verdict("refused", answer["refusal"])
        if "crash" in answer:
            return Verdict("crash", answer["crash"])
        if answer.get("arenaBytes", 0) > LARGEST_ARENA:
            return Verdict("out of range")
        every = list(range(len(case.feeds)))
        calls = case.ordinary_calls(target) if says(answer, "not made for infinity") else every
        verdict = self.run(case, target, calls)
        if verdict.failed:
            # The next file is not to be blamed for what this one did to the process.
            self.runtimes[target].stop()
            return verdict
        return verdict if calls == every else self.judge(case, target, options | {"allowExtremes": True})

    def run(self, case: Case, target: str, wanted: list[int]) -> Verdict:
        path = str(self.folder / TARGETS[target].file)
        expectations = case.expectations
        calls = [
            index
            for index in wanted
            if TARGETS[target].takes_empty_inputs
            or all(x.size for x in [*case.feeds[index].values(), *expectations[index].outputs])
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
        return Verdict("pass", elements=elements, calls_left_out=len(wanted) - len(calls))
