"""A release's manifest, and finding the scored draws in a release or a folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, PositiveInt

from vtc.errors import CheckFailed, InputError
from vtc.fingerprint import file_sha256
from vtc.paths import bundled
from vtc.records.draws import ScoredDraw
from vtc.records.files import holds_scores, read_scored, record_files
from vtc.records.jsonl import check_version, read_document, validate
from vtc.settings.schema import Bootstrap

RELEASE_FORMAT = 1
MANIFEST = "manifest.json"
DRAWS = "draws.jsonl.gz"
SCORES = "scores.jsonl.gz"
RESULTS = "results.json"

# No part starts with a dot, so that no path leads out of the folder.
InnerPath = Annotated[str, Field(pattern=r"^(\w[\w.-]*/)*\w[\w.-]*$")]


class EditionEntry(BaseModel):
    """The instances of an edition that the draws use."""

    task: str
    edition: str
    instances: int
    fingerprint: str


class Manifest(BaseModel):
    version: int = RELEASE_FORMAT
    name: str
    description: str
    made_with: dict[str, str]
    bootstrap: Bootstrap
    budgets: dict[str, PositiveInt]
    editions: list[EditionEntry]
    configurations: list[dict[str, Any]]
    sha256: dict[InnerPath, str]


def reference_release() -> Path:
    return bundled("artifact", "reference")


def is_release(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    fields = read_document(path)
    check_version(fields, RELEASE_FORMAT, str(path))
    return validate(Manifest, fields, str(path))


def actual_sha256(folder: Path, name: str) -> str:
    return file_sha256(folder / name) if (folder / name).is_file() else "missing"


def scored_draws(paths: Iterable[Path]) -> Iterator[tuple[str, ScoredDraw]]:
    """From files, releases and folders alike."""
    for path in paths:
        for file in score_files(path):
            yield from read_scored(file)


def score_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if is_release(path):
        if actual_sha256(path, SCORES) != read_manifest(path).sha256.get(SCORES):
            raise CheckFailed(f"{path / SCORES} is missing or was changed; run `vtc verify`")
        return [path / SCORES]
    # A release inside the folder is a copy of draws that are there already.
    files = [file for file in record_files(path) if not is_release(file.parent)]
    if scored := [file for file in files if holds_scores(file)]:
        return scored
    raise InputError(f"{path}: neither a release nor a folder with scored draws (*.jsonl)")
