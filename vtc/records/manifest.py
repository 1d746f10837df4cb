"""Defines and reads a release's manifest."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from vtc.errors import CheckFailed, InputError
from vtc.records.editions import Edition
from vtc.records.files import MANIFEST
from vtc.settings.options import PLAIN, Bootstrap, Method
from vtc.utils.fingerprint import file_sha256
from vtc.utils.jsonl import check_version, read_document
from vtc.utils.paths import bundled
from vtc.utils.validation import validate

RELEASE_FORMAT = 4
DRAWS = "draws.jsonl.gz"
SCORES = "scores.jsonl.gz"
RESULTS = "results.json"
TASK_FILES = "tasks"

# No part starts with a dot, so that no path leads out of the folder.
InnerPath = Annotated[str, Field(pattern=r"^(\w[\w.-]*/)*\w[\w.-]*$")]


class EditionEntry(BaseModel):
    """Describes those instances of an edition that the draws use."""

    task: str
    edition: str
    instances: int
    fingerprint: str

    @classmethod
    def of(cls, edition: Edition) -> Self:
        return cls(
            task=edition.task,
            edition=edition.name,
            instances=len(edition.instances),
            fingerprint=edition.fingerprint,
        )


class TaskLayout(BaseModel):
    """Keeps what the tables take from a task's settings, which another machine may not have."""

    position: int
    granularities: dict[str, str]
    total_weight: PositiveFloat | None = None


class Manifest(BaseModel):
    """Says what a release holds, how its results were computed, and each file's checksum."""

    version: int
    name: str
    description: str
    made_with: dict[str, str]
    interval: Method = "percentile"  # which versions 1 and 2 do not state
    bootstrap: Bootstrap
    budgets: dict[str, PositiveInt]
    chain_budgets: dict[str, PositiveInt] = {}
    layouts: dict[str, TaskLayout] = {}
    methods: list[str] = [PLAIN]  # that the tables show
    editions: list[EditionEntry]
    configurations: list[dict[str, Any]]
    sha256: dict[InnerPath, str]


def reference_release() -> Path:
    """Returns the folder of the release that is bundled with vtc."""
    return bundled("artifact", "reference")


def read_manifest(folder: Path) -> Manifest:
    """Reads the manifest in a release's folder, and refuses a format that is too new."""
    path = folder / MANIFEST
    fields = read_document(path)
    check_version(fields, RELEASE_FORMAT, str(path))
    if "sha256" not in fields:
        raise InputError(
            f"{path}: A folder with this file is read as a release, and it is none. Name the files "
            "of draws themselves."
        )
    return validate(Manifest, fields, str(path))


def check_unchanged(folder: Path, name: str) -> None:
    """Refuses a release's file whose checksum is not the one in the manifest."""
    if actual_sha256(folder, name) != read_manifest(folder).sha256.get(name):
        raise CheckFailed(
            f"{folder / name} is missing or was changed. Run `vtc verify` on the release to see "
            "what differs."
        )


def actual_sha256(folder: Path, name: str) -> str:
    """Returns the checksum of a release's file.

    A link that leads out counts as missing, unless it lies beside the manifest's own.
    """
    # In a hub's cache, all files are links.
    path, home = folder / name, (folder / MANIFEST).resolve().parent
    is_inside = path.resolve().is_relative_to(home)
    return file_sha256(path) if is_inside and path.is_file() else "missing"
