"""The judge's speed beside plain tools, as ratios within one run.

    uv run python benchmarks/judge.py

Exits 1 if a goal is missed. The bubblewrap row needs `bwrap` and user namespaces.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from vtc.tasks.bugs.judge import Judge, Limits, Program, toolchain

SOURCE = """#include <bits/stdc++.h>
using namespace std;
int main() {
    int n;
    cin >> n;
    vector<long long> values(n);
    for (auto &value : values) cin >> value;
    sort(values.begin(), values.end());
    map<long long, int> counts;
    for (auto value : values) counts[value]++;
    cout << counts.size() << " " << values.back() << endl;
}
"""
# The header saves a fixed time, so the gain falls as a source uses more templates of its own.
LIGHTER_SOURCES = (
    """#include <bits/stdc++.h>
using namespace std;
long long best[100005];
int main() {
    int n, weight, value;
    cin >> n;
    while (n-- && cin >> weight >> value)
        for (int i = 100000; i >= weight; i--) best[i] = max(best[i], best[i - weight] + value);
    cout << best[100000] << endl;
}
""",
    """#include <bits/stdc++.h>
using namespace std;
int main() {
    string text;
    cin >> text;
    vector<int> starts;
    for (size_t i = 0; i < text.size(); i++)
        if (!i || text[i] != text[i - 1]) starts.push_back(i);
    for (int start : starts) cout << text.substr(start, 2) << endl;
}
""",
)
LIMITS = Limits.for_problem(2, 256 << 20)
COMPILES = 3
RUNS = 500
RUNS_PER_WORKER = 3000
BWRAP = ("bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/")


@dataclass(frozen=True)
class Row:
    name: str
    ours: float
    theirs: float
    goal: float  # the largest ratio that passes

    @property
    def met(self) -> bool:
        return self.ours <= self.goal * self.theirs

    def __str__(self) -> str:
        return (
            f"{self.name:<42}{self.ours * 1e3:9.3f} ms /{self.theirs * 1e3:9.3f} ms ="
            f"{self.ours / self.theirs:6.2f}   goal <= {self.goal:.2f}"
            f"   {'met' if self.met else 'MISSED'}"
        )


def medians(count: int, *jobs: Callable[[int], object]) -> list[float]:
    """Seconds per call. The jobs take turns, so a change in load falls on all of them alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for index in range(count):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job(index)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def stdin(index: int) -> bytes:
    return b"3\n0 0 %d\n" % (index + 1)


def check(index: int, output: bytes) -> None:
    if output != b"2 %d\n" % (index + 1):
        raise SystemExit(f"wrong output: {output!r}")


def build(judge: Judge, source: str) -> Program:
    program = judge.compile(source)
    if not isinstance(program, Program):
        raise SystemExit(program.message)
    return program


def compiling(judge: Judge, plain: Path) -> Row:
    """Leaves the dynamically linked SOURCE at `plain`."""

    def measure(source: str) -> list[float]:
        plain.with_suffix(".cpp").write_text(source)
        command = ["g++", "-O2", "-std=gnu++17", f"{plain}.cpp", "-o", str(plain)]
        return medians(
            COMPILES,
            lambda index: build(judge, f"{source}// {index}"),
            lambda _: subprocess.run(command, check=True),
        )

    ours, theirs = zip(*map(measure, (*LIGHTER_SOURCES, SOURCE)), strict=True)
    ratios = (f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))
    print("compile / plain g++, from the lightest source to the heaviest:", *ratios)
    return Row("compile three sources / plain g++", sum(ours), sum(theirs), 1 / 3)


def running(judge: Judge, program: Program, plain: Path) -> list[Row]:
    def confined(index: int) -> None:
        check(index, judge.run(program, stdin(index), LIMITS).output)

    def under(*prefix: str) -> Callable[[int], None]:
        return lambda index: check(
            index, subprocess.run([*prefix, plain], input=stdin(index), capture_output=True).stdout
        )

    # The second `confined` repeats the input of the first.
    jobs: list[Callable[[int], None]] = [confined, confined, under()]
    if shutil.which("bwrap") and not subprocess.run([*BWRAP, "true"]).returncode:
        jobs.append(under(*BWRAP))
    else:
        print("bubblewrap does not run here: its row is left out", file=sys.stderr)
    first, repeated, bare, *wrapped = medians(RUNS, *jobs)
    return [
        Row("confined run / bare subprocess.run", first, bare, 1),
        *(Row("confined run / bubblewrap", first, seconds, 0.5) for seconds in wrapped),
        Row("repeated input / first run", repeated, first, 0.25),
    ]


def work(cache: Path, program: Program) -> tuple[float, float]:
    with Judge(cache, reuse_runs=False) as judge:
        start = time.monotonic()
        for index in range(RUNS_PER_WORKER):
            check(index, judge.run(program, stdin(index), LIMITS).output)
        return start, time.monotonic()


def scaling(cache: Path, program: Program) -> Row:
    def seconds_per_run(workers: int) -> float:
        with ProcessPoolExecutor(workers) as pool:
            jobs = [pool.submit(work, cache, program) for _ in range(workers)]
            starts, ends = zip(*(job.result() for job in jobs), strict=True)
        return float(max(ends) - min(starts)) / (workers * RUNS_PER_WORKER)

    return Row("run with two workers / with one", seconds_per_run(2), seconds_per_run(1), 0.7)


def main() -> int:
    print(", ".join(toolchain().values()))
    with tempfile.TemporaryDirectory() as name:
        cache, plain = Path(name, "cache"), Path(name, "plain")
        with Judge(cache) as judge:
            program = build(judge, SOURCE)  # also precompiles the header, once per cache
            rows = [compiling(judge, plain), *running(judge, program, plain)]
        if len(os.sched_getaffinity(0)) > 1:
            rows.append(scaling(cache, program))
    print(*rows, sep="\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
