"""The judge on real problems: local processes, then a Ray cluster, then that with a worker killed.

Each run starts with empty caches, and so compiles every program. The cluster is a head and two
workers of one core on this machine, and its start is not timed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks.measure import Figure, Inputs, run
from tests.scoring.ray_cluster import ON_LOOPBACK, ray_cluster
from vtc.records.editions import find_edition, write_edition

MOST_PROBLEMS = 48
KILLED_AFTER = 0.8  # of the problems


def figures(inputs: Inputs) -> Iterator[Figure]:
    folder, edition = inputs.folder, find_edition("bugs", inputs.bugs)
    edition = replace(edition, instances=dict(islice(edition.instances.items(), MOST_PROBLEMS)))
    for name in ("local", "ray", "killed"):
        write_edition(folder / name, edition)
    study = ("task=bugs", f"edition={edition.name}", "model=baseline", "score=false")
    run("-m", "vtc", "generate", *study, f"out={folder}", VTC_DATA=str(folder / "local"))
    (draws,) = folder.glob("draws/*/*/*")

    def command(name: str, *settings: str) -> list[str]:
        return ["-m", "vtc", "score", str(draws), "--out", str(folder / f"{name}.jsonl"), *settings]

    def is_equal(name: str) -> bool:
        return (folder / f"{name}.jsonl").read_bytes() == (folder / "local.jsonl").read_bytes()

    local = run(*command("local", "executor.workers=2"), VTC_DATA=str(folder / "local")).seconds
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home,
        ray_cluster(home) as cluster,
    ):
        ray = run(*command("ray", *cluster.settings), VTC_DATA=str(folder / "ray"), **ON_LOOPBACK)
        what = f"Ray, to local processes ({local:.0f} s), on {len(edition.instances)} real problems"
        yield Figure("cluster", what, ray.seconds / local, most=1.15)

        for judge in Path(home).glob("*/data/tasks/bugs/judge/programs"):
            shutil.rmtree(judge)
        environment = os.environ | ON_LOOPBACK | {"VTC_DATA": str(folder / "killed")}
        killed = [sys.executable, *command("killed", *cluster.settings)]
        with subprocess.Popen(killed, env=environment, stdout=subprocess.DEVNULL) as process:
            while len(list(folder.glob("killed/verdicts/*/*/*"))) < KILLED_AFTER * len(
                edition.instances
            ):
                if process.poll() is not None:
                    sys.exit("scoring ended before a worker was killed")
                time.sleep(0.5)
            cluster.kill("two")
    what = "Of those two runs and one with a worker killed, the files equal to the local one"
    yield Figure("cluster", what, 1 + is_equal("ray") + is_equal("killed"), least=3)
