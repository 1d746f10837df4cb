"""Finds out which jobs this machine can run."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

from vtc.errors import Unavailable, VtcError
from vtc.readers import load
from vtc.records.draws import DEFAULT_EDITION
from vtc.records.editions import prepared_editions
from vtc.records.manifest import reference_release
from vtc.report.grid import Row
from vtc.settings.compose import task_settings
from vtc.tasks.registry import installed_tasks, load_task, needs_edition
from vtc.utils.extras import require

_CUDA_13_DRIVER = 580  # The image in compose/vllm.yaml is built with CUDA 13.


def diagnose() -> Iterator[Row]:
    """Yields a row for each command that has needs of its own, and then for each task."""
    yield _finding("reproduce", lambda: load(reference_release()))
    yield _finding("generate", partial(require, "inspect_ai", "generate"))
    yield _finding("executor=ray", partial(require, "ray", "ray"))
    yield _finding("vllm service", _check_gpu)
    tasks = filter(needs_edition, installed_tasks())
    for settings in sorted(map(task_settings, tasks), key=lambda each: each.position):
        name, editions = settings.name, prepared_editions(settings.name)
        step = "" if DEFAULT_EDITION in editions else f"for the paper's data: `vtc prepare {name}`"
        yield _finding(name, load_task(settings).toolchain, ", ".join(editions), step)


def _check_gpu() -> None:
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    found = subprocess.run(query, capture_output=True).stdout if shutil.which(query[0]) else b""
    major = found.partition(b".")[0]
    if not major.isdigit() or int(major) < _CUDA_13_DRIVER:
        raise Unavailable(f"It needs an NVIDIA GPU with driver {_CUDA_13_DRIVER} or later.")
    if not shutil.which("nvidia-container-runtime-hook"):  # which is what Docker looks for
        raise Unavailable("Install the NVIDIA Container Toolkit, and restart Docker.")


def _finding(job: str, check: Callable[[], object], editions: str = "", step: str = "") -> Row:
    """Returns a job's row. If `check` fails, its message is the next step."""
    row = {"job": job, "ready": True, "editions": editions, "next_step": step}
    try:
        check()
    except VtcError as reason:
        row |= {"ready": False, "next_step": " ".join(str(reason).split())}
    return row
