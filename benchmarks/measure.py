"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Figure(NamedTuple):
    stage: str
    what: str
    value: float
    least: float | None = None
    most: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.least or 0) <= self.value <= (self.most or float("inf"))


class Inputs(NamedTuple):
    folder: Path  # empty, and removed afterwards
    zinc: Path | None
    bugs: str


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # of its largest process
    out: str


def run(*arguments: object, **environment: str) -> Cost:
    """Python with these arguments, as a whole process."""
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=errors, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_maxrss * 1024, out.read())


def report(figures: Iterable[Figure]) -> int:
    """Prints a Markdown table, and returns 1 if a goal is missed."""
    print("| Stage | Measure | Measured | Goal |\n|---|---|--:|---|")
    missed = False
    for each in figures:
        goal = f"At least {each.least:.3g}" if each.least else ""
        goal += f"At most {each.most:.3g}" if each.most else ""
        goal += "" if each.is_met else ": missed"
        print(f"| {each.stage} | {each.what} | {each.value:.2f} | {goal} |", flush=True)
        missed |= not each.is_met
    return int(missed)
