"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3  # of a measurement that takes seconds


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
    cruxeval: Path | None
    game24: Path | None


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # of its largest process
    out: str


# A process inherits the peak memory of the one that starts it, so a small one stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def run(*arguments: object, **environment: str) -> Cost:
    """Python with these arguments, as a whole process."""
    command = [sys.executable, *map(str, arguments)]
    launched = [sys.executable, "-c", _LAUNCHER, *command]
    done = subprocess.run(launched, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    *out, cost = done.stdout.splitlines()
    seconds, kilobytes = cost.split()
    return Cost(float(seconds), int(kilobytes) * 1024, "\n".join(out))


def seconds_of(job: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def medians(count: int, *jobs: Callable[[], float]) -> list[float]:
    """Of each job's figures. The jobs take turns, so a change in load falls on all alike."""
    rounds = [[job() for job in jobs] for _ in range(count)]
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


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
