"""Scoring repair diffs beside a plain `docker run` of the same script, on all cores.

Our side includes the self-test, and mapping each diff to functions. The instance's test is
short, so this is the least favourable case.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import Figure, Inputs
from vtc.executor import Executor
from vtc.records.editions import find_edition
from vtc.settings.compose import task_settings
from vtc.tasks.repair.container import Limits
from vtc.tasks.repair.environment import Environment
from vtc.tasks.repair.score import score_diffs
from vtc.tasks.repair.target import Target

ROUNDS = 2
DIFFS = 40


def plain_run(image: str, patch: Path) -> None:
    mount = f"--volume={patch}:/workspace/fix.patch"
    script = ("bash", "-lc", "cd /workspace && bash fix-run.sh")
    command = ["docker", "run", "--rm", "--network=none", mount, image, *script]
    subprocess.run(command, check=True, capture_output=True)


def figures(inputs: Inputs) -> Iterator[Figure]:
    folder, cores = inputs.folder, Executor().cores
    instance = find_edition("repair", "sample").instances["notes-traversal"]
    limits = Limits(*(task_settings("repair").options[name] for name in Limits._fields))
    environment = Environment(Target.model_validate(instance.data), folder, limits, cores)
    fix = environment.known_fixes()[0]
    score_diffs(environment, [fix])  # builds the image, and copies the repository out of it

    ours = plain = 0.0
    for turn in range(ROUNDS):
        diffs = [fix.replace("ValueError(name)", f"ValueError({turn}, {n})") for n in range(DIFFS)]
        files = [folder / f"{n}.patch" for n in range(DIFFS)]
        for file, diff in zip(files, diffs, strict=True):
            file.write_text(diff)
        start = time.perf_counter()
        if {verdict.status for verdict in score_diffs(environment, diffs)} != {"ok"}:
            sys.exit("a right fix failed")
        middle = time.perf_counter()
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(plain_run, [environment.digest] * DIFFS, files))
        ours, plain = ours + middle - start, plain + time.perf_counter() - middle
    each = ours / (ROUNDS * DIFFS)
    yield Figure(
        "repair", f"Scoring a diff ({each:.2f} s), to `docker run`", ours / plain, most=1.2
    )
