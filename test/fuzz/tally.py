"""Counts verdicts, and all that was left out, for the summary."""

import re
import threading
from collections import Counter, defaultdict

from program import Program
from worker import FAILURES, Verdict

KINDS = ("pass", "refused", "out of range", *FAILURES)
REASONS_SHOWN = 12


class Tally:
    def __init__(self):
        self.lock = threading.Lock()
        self.verdicts = defaultdict(Counter)
        self.elements = Counter()
        self.programs = Counter()
        self.ops = Counter()
        self.refusals = Counter()
        self.left_out = Counter()
        self.discarded = Counter()
        self.programs_with_empty_input = 0
        self.failures_with_empty_input = 0
        self.calls_left_out = Counter()

    def add_program(self, program: Program, left_out: Counter) -> None:
        with self.lock:
            self.programs[program.source] += 1
            self.programs_with_empty_input += program.has_empty_input()
            self.ops.update(step.op for step in program.main.walk())
            self.left_out += left_out

    def discard(self, reason: str) -> None:
        with self.lock:
            self.discarded[reason] += 1

    def add_own_fault(self) -> None:
        with self.lock:
            self.verdicts["the fuzzer", "itself"]["crash"] += 1

    def add(self, program: Program, target: str, verdict: Verdict) -> None:
        with self.lock:
            self.verdicts[program.source, target][verdict.kind] += 1
            self.failures_with_empty_input += verdict.failed and program.has_empty_input()
            self.elements += verdict.elements
            self.calls_left_out += Counter({f"{target}: the runtime takes no empty tensor": verdict.calls_left_out})
            if verdict.kind == "refused":
                reason = re.sub(r"(?<=dimension).*", "", verdict.detail)
                self.refusals[f"{target}: {reason}"] += 1

    def failures(self) -> int:
        return sum(counts[kind] for counts in self.verdicts.values() for kind in FAILURES)

    def summary(self) -> str:
        lines = [f"{'':48}{''.join(f'{kind:>14}' for kind in KINDS)}"]
        for (source, target), counts in sorted(self.verdicts.items()):
            lines.append(f"{f'{source} to {target}':48}{''.join(f'{counts[kind]:14}' for kind in KINDS)}")
        sections = {
            "Elements of the results that passed": self.elements,
            "Refusals": self.refusals,
            "Ops drawn and left out": self.left_out,
            "Graphs drawn and left out": self.discarded,
            "Calls left out": self.calls_left_out,
        }
        for title, reasons in sections.items():
            lines.append(f"\n{title}: {reasons.total()}")
            lines += [f"{count:10}  {reason[:150]}" for reason, count in reasons.most_common(REASONS_SHOWN)]
        lines.append(
            f"\n{self.programs.total()} graphs, with {self.ops.total()} ops of {len(self.ops)} kinds. "
            f"{self.failures()} failures, {self.failures_with_empty_input} of them in the "
            f"{self.programs_with_empty_input} graphs that get an empty input."
        )
        return "\n".join(lines)
