"""Finds the scored draws in files, folders and releases."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vtc.errors import CheckFailed, InputError
from vtc.readers import Reader
from vtc.records.blocks import Block, Score
from vtc.records.draws import Record, ScoredDraw
from vtc.records.files import read_draws, record_files, stem
from vtc.records.manifest import SCORES, actual_sha256, is_release, read_manifest
from vtc.settings.schema import Reading
from vtc.utils.console import notice, some


class Sources:
    """Files of raw draws may come along, if each of their draws has a score."""

    def __init__(self, paths: Iterable[Path], options: Reading | None = None) -> None:
        self._reader = Reader(options or Reading())
        files = [file for path in paths for file in _files(path)]
        self._raw = [
            file for file in files if len(files) > 1 and self._reader.holds_raw_draws(file)
        ]
        scored = [file for file in files if file not in self._raw] or files
        stems = Counter(map(stem, scored))
        self._scored = [
            (file, stem(file) if stems[stem(file)] == 1 else str(file)) for file in scored
        ]

    def blocks(self) -> Iterator[Block]:
        unscored = self._raw_draws()
        for block in (block for file in self._scored for block in self._reader.blocks(*file)):
            _strike(unscored, block.scores)
            yield block
        _require_none(unscored)

    def scored_draws(self) -> Iterator[tuple[str, ScoredDraw]]:
        unscored = self._raw_draws()
        for place, score in (pair for file in self._scored for pair in self._reader.scored(*file)):
            _strike(unscored, [score])
            yield place, score
        _require_none(unscored)

    def _raw_draws(self) -> dict[int, str]:
        return {_identity(draw): place for file in self._raw for place, draw in read_draws(file)}


def _identity(each: Record | Score) -> int:
    # Without the edition, since scoring names one for a draw that names none.
    whose = (each.task, each.arm, each.model, each.thinking, each.temperature)
    return hash((*whose, each.instance, each.chain, each.draw, each.output))


def _strike(unscored: dict[int, str], scores: Sequence[Record | Score]) -> None:
    for score in scores if unscored else ():
        unscored.pop(_identity(score), None)


def _require_none(unscored: dict[int, str]) -> None:
    for place in unscored.values():
        raise InputError(f"{place}: this draw has no score; run `vtc score` on it first")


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
    files = [file for file in files if releases.isdisjoint(file.parents)]
    if files := files or sorted(path.glob("*.eval")):
        others = (
            each for ending in ("csv", "tsv", "json", "eval") for each in path.glob(f"*.{ending}*")
        )
        if unread := sorted(each.name for each in others if each not in files):
            notice(f"Not read in {path}: {some(unread)}. To read them, name them.")
        return files
    raise InputError(
        f"{path}: neither a release nor a folder with scored draws (*.jsonl) or Inspect's logs"
    )
