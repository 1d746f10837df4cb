import os
import subprocess
import sys
import time

import pytest

from tests.support import ROOT, install_task, write_jsonl
from vtc import api


@pytest.fixture(scope="session")
def faulty_package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    install_task(folder, "faulty", "faulty_task:FaultyTask")
    (folder / "faulty_task.py").write_text((ROOT / "tests/scoring/faulty_task.py").read_text())
    return folder


@pytest.fixture
def faulty(faulty_package, monkeypatch, tmp_path):
    """Writes answers as draws of the task in faulty_task.py, to d.jsonl."""
    monkeypatch.syspath_prepend(faulty_package)
    monkeypatch.setenv("PYTHONPATH", str(faulty_package), prepend=os.pathsep)
    api.prepare("faulty", "edition=open", "executor.workers=1")

    def write(answers, instances="a"):
        common = {"task": "faulty", "edition": "open", "model": "m"}
        rows = [
            common
            | {
                "instance": instances[n % len(instances)],
                "draw": n // len(instances),
                "output": answer,
            }
            for n, answer in enumerate(answers)
        ]
        return write_jsonl(tmp_path / "d.jsonl", rows)

    return write


def start_scoring(draws, out, *settings, **options):
    command = [sys.executable, "-m", "vtc", "score", draws, "--out", out, *settings]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
