"""Measures tensorferry against its peers. A whole run also rewrites the table and the chart under docs/."""

import argparse
import os
import platform
import re
import subprocess
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

import gpu
import quantization
from measure import start_races
from report import HEADER, chart, table_row
from rows import SECTIONS
from workspace import BENCH, PROJECT, Failure, note

DOCS = PROJECT / "docs"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    packages = [f"{name} {version(name)}" for name in ("onnxruntime", "ai-edge-litert", "tensorflow-cpu", "keras")]
    peers = [f"{file.stem} {file.read_text().split('==')[-1].strip()}" for file in sorted(BENCH.glob("peers/*.txt"))]
    hardware = f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores, {platform.system()}"
    return f"{hardware}. Node {node}, {', '.join(packages + peers)}."


def main() -> None:
    names = [name for rows in SECTIONS.values() for name in rows] + [*quantization.ROWS, *gpu.ROWS]
    parser = argparse.ArgumentParser("npm run bench --", description=__doc__, epilog=f"rows: {', '.join(names)}")
    parser.add_argument("rows", nargs="*", help="run only these rows; a name may hold *")
    patterns = parser.parse_args().rows
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in names):
            parser.error(f"no row is named {pattern}; --help lists them")

    results, lines = [], []

    def show(text: str) -> None:
        print(text, flush=True)
        lines.append(text)

    def chosen_of(rows) -> list[str]:
        return [name for name in rows if not patterns or any(fnmatch(name, pattern) for pattern in patterns)]

    start_races()
    show(machine())
    for title, rows in SECTIONS.items():
        chosen = chosen_of(rows)
        if chosen:
            show(f"\n### {title}\n\n{HEADER}")
        for name in chosen:
            try:
                for result in rows[name]():
                    results.append(result)
                    show(table_row(result))
            except Failure as failure:
                show(f"| {name} | | the peer that makes its source fails: `{failure}` | none | | not compared |")
    if chosen := chosen_of(quantization.ROWS):
        show(f"\n### {quantization.TITLE}\n\n{quantization.HEADER}")
        for name in chosen:
            try:
                for line in quantization.table_rows(name):
                    show(line)
            except Failure as failure:
                show(f"| {name} | | | **fails**: `{failure}` | | |")
    if chosen := chosen_of(gpu.ROWS):
        show(f"\n### {gpu.TITLE}\n\n{gpu.HEADER}")
        try:
            for name in chosen:
                show(gpu.table_row(name))
        except Failure as failure:
            show(f"| | not compared | `{failure}` |")

    if not patterns:
        page = DOCS / "benchmarks.md"
        before, _, after = re.split(r"<!-- (?:start|end) of results -->", page.read_text())
        page.write_text("\n".join([f"{before}<!-- start of results -->", *lines, f"<!-- end of results -->{after}"]))
        (DOCS / "benchmarks.svg").write_text(chart(results))
        note("Wrote docs/benchmarks.md and docs/benchmarks.svg")


if __name__ == "__main__":
    main()
