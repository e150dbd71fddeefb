"""A long-lived process for calls that may abort or hang, as a runtime does on a bad model."""

import multiprocessing
import os
import pkgutil
from pathlib import Path

from program import Invalid

ABORTED = "the runtime aborted"
TIME_LIMIT_S = 60
LONGEST_MESSAGE = 400

# Each process is a fork of one that has imported the runtimes and used none, so a new one starts at once.
forking = multiprocessing.get_context("forkserver")
forking.set_forkserver_preload(["preload"])
# Runtimes read their environment as they are imported, so a process with one of its own has to start afresh.
spawning = multiprocessing.get_context("spawn")


class Failed(Exception):
    """A call raised an error."""


class Died(Failed):
    """A call ended its process, or did not finish."""


class Sandbox:
    def __init__(self, log: Path, environment: dict[str, str] | None = None):
        # Some runtimes give the cause of an error only by printing it.
        self.log = log
        self.environment = environment or {}
        self.process = None

    def call(self, function: str, *arguments):
        """Calls "module.function". The caller does not have to import it, and so stays free of the runtimes."""
        if not self.process:
            self.start()
        self.log.write_text("")
        try:
            self.pipe.send((function, arguments))
            if not self.pipe.poll(TIME_LIMIT_S):
                self.stop()
                raise Died("the runtime did not finish")
            result, error = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.stop()
            raise Died(f"{ABORTED} {self.last_words()}") from None
        if isinstance(error, Invalid):
            raise error
        if error:
            raise Failed(f"{error} {self.last_words()}")
        return result

    def last_words(self) -> str:
        return " ".join(self.log.read_text(errors="replace").split())[-LONGEST_MESSAGE:]

    def start(self) -> None:
        context = spawning if self.environment else forking
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(other_end, self.log, self.environment), daemon=True)
        self.process.start()
        other_end.close()

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.join()
            self.pipe.close()
        self.process = None


def serve(pipe, log: Path, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((pkgutil.resolve_name(function)(*arguments), None))
        except Invalid as error:
            pipe.send((None, error))
        except Exception as error:
            pipe.send((None, f"{type(error).__name__}: {' '.join(str(error).split())[:LONGEST_MESSAGE]}"))
