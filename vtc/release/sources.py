"""Finds the scored draws in files, folders and releases."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from vtc.console import notice
from vtc.errors import CheckFailed, InputError
from vtc.records.draws import Record, ScoredDraw
from vtc.records.files import holds_scores, read_draws, read_scored, record_files, stem
from vtc.release.manifest import SCORES, actual_sha256, is_release, read_manifest


def scored_draws(paths: Iterable[Path]) -> Iterator[tuple[str, ScoredDraw]]:
    """Files of raw draws may come along, if each of their draws has a score."""
    files = [file for path in paths for file in _files(path)]
    scored = [file for file in files if holds_scores(file)] or files
    unscored = {
        _identity(draw): place
        for file in files
        if file not in scored
        for place, draw in read_draws(file)
    }
    stems = Counter(map(stem, scored))
    for file in scored:
        default_model = stem(file) if stems[stem(file)] == 1 else str(file)
        for place, score in read_scored(file, default_model):
            if unscored:
                unscored.pop(_identity(score), None)
            yield place, score
    for place in unscored.values():
        raise InputError(f"{place}: this draw has no score; run `vtc score` on it first")


def _identity(record: Record) -> object:
    # Scoring names the edition of a draw that names none.
    configuration = record.configuration._replace(edition=None)
    return record.key._replace(configuration=configuration), hash(record.output)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if is_release(path):
        if actual_sha256(path, SCORES) != read_manifest(path).sha256.get(SCORES):
            raise CheckFailed(f"{path / SCORES} is missing or was changed; run `vtc verify`")
        return [path / SCORES]
    files = record_files(path)
    # A release inside the folder is most often a copy of draws that are there already.
    releases = {file.parent for file in files if file.name == SCORES and is_release(file.parent)}
    for release in sorted(releases):
        notice(f"Not read: the release {release}. To read it, name it by itself.")
    if files := [file for file in files if releases.isdisjoint(file.parents)]:
        return files
    raise InputError(f"{path}: neither a release nor a folder with scored draws (*.jsonl)")
