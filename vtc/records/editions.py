"""Reads and writes editions. An edition is a named, fingerprinted set of a task's instances."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from vtc.errors import InputError
from vtc.utils.console import some
from vtc.utils.fingerprint import fingerprint
from vtc.utils.jsonl import check_version, read_objects, write_objects
from vtc.utils.paths import bundled, data_dir
from vtc.utils.validation import validate

EDITION_FORMAT = 1
_FILE_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


class Instance(BaseModel):
    """Holds a problem. Attempts and scores depend on `data`, while `facts` only describe it."""

    id: str
    data: dict[str, Any]
    facts: dict[str, Any] = Field(default_factory=dict)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint([self.id, self.data])


class _Header(BaseModel):
    task: str
    edition: str
    fingerprint: str
    provenance: dict[str, Any]


@dataclass(frozen=True)
class Edition:
    """Holds a task's instances by their ids, and says where they came from."""

    task: str
    name: str
    provenance: dict[str, Any]
    instances: dict[str, Instance]

    @property
    def fingerprint(self) -> str:
        return fingerprint(sorted(instance.fingerprint for instance in self.instances.values()))

    @property
    def is_restricted(self) -> bool:
        """Tells whether its content is licensed, and so stays out of logs and releases."""
        return bool(self.provenance.get("restricted"))

    def select(self, ids: Sequence[str] | None) -> list[Instance]:
        """Returns the named instances, or all of them."""
        if ids is None:
            return list(self.instances.values())
        if unknown := [repr(name) for name in ids if name not in self.instances]:
            raise InputError(
                f"The {self.name} edition of {self.task} has no instance {some(unknown)}. It has "
                f"{some(self.instances, 3)}."
            )
        return [self.instances[name] for name in dict.fromkeys(ids)]


def edition_path(root: Path, task: str, name: str) -> Path:
    """Returns an edition's file below a folder, and refuses a name that could lead out of it."""
    for part in (task, name):
        if not _FILE_SAFE_NAME.fullmatch(part):
            raise InputError(
                f"{part!r} cannot name a task or an edition. Use letters, digits, '.', '_' and '-'."
            )
    return root / "editions" / task / f"{name}.jsonl"


def frozen_edition(task: str, name: str) -> Edition | None:
    """Returns the edition as it is bundled with vtc, if it is."""
    path = edition_path(bundled("artifact"), task, name)
    return read_edition(path) if path.is_file() else None


def prepared_editions(task: str) -> list[str]:
    """Returns the names of a task's editions that are bundled or were prepared on this machine."""
    folders = (edition_path(root, task, "any").parent for root in (bundled("artifact"), data_dir()))
    return sorted({path.stem for folder in folders for path in folder.glob("[!.]*.jsonl")})


def is_prepared(task: str, name: str) -> bool:
    """Tells whether this machine has an edition."""
    return name in prepared_editions(task)


def find_edition(task: str, name: str) -> Edition:
    """Returns an edition of a task.

    A bundled edition comes first, so that its name means the same on every machine.
    """
    if frozen := frozen_edition(task, name):
        return frozen
    path = edition_path(data_dir(), task, name)
    if not path.is_file():
        raise InputError(
            f"The {name} edition of {task} is not in {data_dir()}. Build it with `vtc prepare "
            f"{task} edition={name}`, or copy the editions folder of a release there."
        )
    return read_edition(path)


def read_edition(path: Path) -> Edition:
    """Reads an edition's file, and refuses it if it does not match its fingerprint."""
    lines = read_objects(path)
    place, fields = next(lines, (str(path), {}))
    check_version(fields, EDITION_FORMAT, place)
    header = validate(_Header, fields, place)
    instances = [validate(Instance, fields, place) for place, fields in lines]
    edition = Edition(header.task, header.edition, header.provenance, {i.id: i for i in instances})
    if edition.fingerprint != header.fingerprint:
        raise InputError(
            f"{path}: Its instances do not match its fingerprint, so it was changed. Restore the "
            "file, or delete it and run `vtc prepare` again."
        )
    return edition


def write_edition(root: Path, edition: Edition) -> Path:
    """Writes an edition below a folder, and returns its file."""
    path = edition_path(root, edition.task, edition.name)
    header = {
        "version": EDITION_FORMAT,
        "task": edition.task,
        "edition": edition.name,
        "fingerprint": edition.fingerprint,
        "provenance": edition.provenance,
    }
    write_objects(path, chain([header], (i.model_dump() for i in edition.instances.values())))
    return path
