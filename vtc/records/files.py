"""Reads and writes records exactly as vtc stores them. `vtc.readers` reads all other files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from vtc.records.draws import Draw, ScoredDraw
from vtc.utils.jsonl import read_objects, write_lines

MANIFEST = "manifest.json"
SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")


def is_release(folder: Path) -> bool:
    """Tells whether a folder has a release's manifest."""
    return (folder / MANIFEST).is_file()


def unscored_beside(files: Iterable[Path]) -> list[str]:
    """Names the runs without scores in each folder of `vtc generate` that some scores are from."""
    parts = (file.absolute().parts for file in files)  # OUT/scored/TASK/EDITION/NAME.jsonl
    folders = {Path(*each[:-4]) for each in parts if each[-4:-3] == ("scored",)}
    names = {
        run.with_suffix("").as_posix()
        for folder in folders
        for run in (path.relative_to(folder / "draws") for path in folder.glob("draws/*/*/[!.]*"))
        if not (folder / "scored" / run.with_suffix(".jsonl")).exists()
    }
    return sorted(names)


def read_draws(path: Path) -> Iterator[tuple[str, Draw]]:
    """Yields each draw after its place. Scored draws are read without their scores."""
    return ((place, Draw.from_json(fields, place)) for place, fields in read_objects(path))


def read_scored(path: Path) -> Iterator[tuple[str, ScoredDraw]]:
    """Yields each scored draw after its place."""
    return ((place, ScoredDraw.from_json(fields, place)) for place, fields in read_objects(path))


def write_records(path: Path, records: Iterable[Draw]) -> None:
    """Writes draws as JSON Lines, so that the file appears whole or not at all."""
    write_lines(path, map(Draw.as_line, records))
