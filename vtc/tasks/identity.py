"""Describes all that decides a task's verdicts here, and checks that each worker shares it."""

import hashlib
import platform
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from vtc.errors import InputError
from vtc.executor import Executor
from vtc.records.editions import Edition, find_edition, is_prepared
from vtc.settings.schema import TaskSettings
from vtc.tasks.interface import Task
from vtc.tasks.registry import load_task

_VTC = Path(__file__).resolve().parents[1]
_VTC_IMPORT = re.compile(r"^ *(?:from|import) (vtc\b[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)
_NOT_SCORING = ("__pycache__", "prompts")
_admitted: set[str] = set()


def full_toolchain(task: Task) -> dict[str, str]:
    """Returns the versions that a score records: the scorer's, its tools' and the processor's."""
    return {"scorer": task.scorer_version, **task.toolchain(), "architecture": platform.machine()}


def code_digest(task: Task) -> str:
    """Hashes the code that decides a verdict, since an edit may not raise the scorer's version.

    That is the task's own package, and each module of vtc that it imports, directly or not.
    """
    name = type(task).__module__
    module = sys.modules[name.rpartition(".")[0] if name.startswith("vtc.") else name.split(".")[0]]
    roots = getattr(module, "__path__", None) or [str(module.__file__)]
    files = [*(file for root in roots for file in _files(Path(root))), _VTC / "scoring/batch.py"]
    digest = hashlib.sha256()
    for file in files:
        source = file.read_bytes().replace(b"\r\n", b"\n")
        digest.update(source)
        files += [each for each in _imported_files(source) if each not in files]
    return digest.hexdigest()[:16]


def _imported_files(source: bytes) -> list[Path]:
    """Lists the files of vtc that some source imports, also within its functions."""
    paths = []
    for module, names in _VTC_IMPORT.findall(source.decode(errors="replace")):
        parent = _VTC.joinpath(*module.split(".")[1:])
        for path in [parent, *(parent / name for name in re.findall(r"\w+", names))]:
            paths += [path.with_suffix(".py"), path / "__init__.py"]
    # The root only passes on the API, which would bring in all of vtc.
    return [p for p in dict.fromkeys(paths) if p.is_file() and p != _VTC / "__init__.py"]


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for inner in sorted(path.iterdir()):
            if inner.name not in _NOT_SCORING and not inner.name.startswith("."):
                yield from _files(inner)


def with_equal_workers(
    executor: Executor, settings: TaskSettings, edition: Edition | None = None
) -> Executor:
    """Returns an executor that refuses any worker whose toolchain, code or edition differs."""
    if executor.kind == "local":
        return executor
    name = edition.name if edition else None
    instances = {i.id: i.fingerprint for i in edition.instances.values()} if edition else {}
    return executor.admitting(partial(_admit, settings, _identity(settings), name, instances))


def _identity(settings: TaskSettings) -> dict[str, str]:
    task = load_task(settings)
    return full_toolchain(task) | {"source code": code_digest(task)}


def _admit(
    settings: TaskSettings, identity: dict[str, str], edition: str | None, instances: dict[str, str]
) -> None:
    """Runs on a worker, and raises unless it has that identity and those fingerprints."""
    if (expected := repr([settings, identity, edition, instances])) in _admitted:
        return
    found = _identity(settings)
    for part, value in identity.items():
        if found.get(part) != value:
            raise InputError(f"Its {part} is {found.get(part)}, and {value} is needed.")
    # Jobs bring their instances, so a worker needs no edition. Another one means a mix-up.
    if edition and is_prepared(settings.name, edition):
        for name, own in find_edition(settings.name, edition).instances.items():
            if instances.get(name, own.fingerprint) != own.fingerprint:
                raise InputError(
                    f"The instance {name!r} has another fingerprint in its {edition} edition."
                )
    _admitted.add(expected)
