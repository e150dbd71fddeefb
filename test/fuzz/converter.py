"""The converter under test, in one long-lived Node process."""

import json
import select
import subprocess
from pathlib import Path

from sandbox import TIME_LIMIT_S


class Converter:
    def __init__(self, build: Path):
        self.command = ["node", Path(__file__).with_suffix(".mjs"), build]
        self.process = None

    def convert(self, model: Path, options: dict) -> dict:
        """Gives the "notes" of a success, or else the text of a "refusal" or of a "crash"."""
        if not self.process:
            self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps({"model": str(model), "options": options}), file=self.process.stdin, flush=True)
        ready, _, _ = select.select([self.process.stdout], [], [], TIME_LIMIT_S)
        if ready and (line := self.process.stdout.readline()):
            return json.loads(line)
        self.stop()
        return {"crash": "the converter aborted" if ready else "the converter did not finish"}

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None
