"""Runs each trial in a process and a folder of its own, and prints a table."""

import json
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from citehop import CitehopError

from . import LIMITS
from .register import ACCEPTED, Limit

MEMORY = 5 << 30
"""Above the parser's own limit, so that the parser reaches that first."""
CPU_SECONDS = 60
SECONDS = 300


def attempt(limit: Limit, size: int, folder: Path) -> None:
    os.setpgrp()
    os.chdir(folder)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    signal.alarm(SECONDS)
    started = time.monotonic()
    try:
        said = limit.trial(size)
    except CitehopError as error:
        said = str(error)
    own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.monotonic() - started if limit.waits else sum(own[:2]) + sum(children[:2])
    Path("outcome").write_text(json.dumps([said, seconds, max(own.ru_maxrss, children.ru_maxrss) >> 10]))


class Side:
    """One limit, at its edge or past it."""

    def __init__(self, limit: Limit, past: bool) -> None:
        self.limit, self.past = limit, past
        self.size = int(limit.numbers[0]) + ((limit.margin or 1) if past else -limit.margin)
        self._folder = tempfile.TemporaryDirectory()
        arguments = limit, self.size, Path(self._folder.name)
        self._process = multiprocessing.get_context("fork").Process(target=attempt, args=arguments)
        self._process.start()
        time.sleep(limit.waits)  # or those that wait would all start together, and delay one another

    def report(self) -> bool:
        self._process.join()
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)  # whatever it left running
        with self._folder as folder:
            file = Path(folder, "outcome")
            died = [f"it ended with status {self._process.exitcode}", 0, 0]
            said, seconds, megabytes = json.loads(file.read_text()) if file.exists() else died
        held = (self.limit.past in said if self.past else said == ACCEPTED) and megabytes > 0
        cost = f"{seconds:.1f} s {'waited' if self.limit.waits else 'of CPU'}, {megabytes:,} MB"
        said = " ".join(said.split())[: 110 if held else 400]
        print(f"| {self.limit.name} | {self.size:,} | {cost} | {'' if held else 'FAILED: '}{said} |", flush=True)
        return bool(held)


def main() -> None:
    words = [word.lower() for word in sys.argv[1:]] or [""]
    chosen = [limit for limit in LIMITS if any(word in limit.name.lower() for word in words)]
    sides = [(limit, past) for limit in chosen for past in (False, True) if past or limit.edge]
    print("| Limit | Tried at | Cost, with making the input | Outcome |\n|---|---|---|---|", flush=True)
    waiting = [Side(limit, past) for limit, past in sides if limit.waits]
    held = [Side(limit, past).report() for limit, past in sides if not limit.waits]
    held += [side.report() for side in waiting]
    print(f"\n{sum(held)} of {len(held)} trials held: {sum(past for _, past in sides)} past a limit, the rest at one.")
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
