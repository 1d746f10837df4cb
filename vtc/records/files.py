"""Reads and writes files of draws and of scored draws."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.records.draws import DRAW_FORMAT, VERDICT_FIELDS, Draw, Record, ScoredDraw
from vtc.utils.jsonl import check_version, read_objects, validate, write_objects

OWN_TASK = "own"
SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")
FIELDS = frozenset([*ScoredDraw.model_fields, "error"])

Placed = Iterable[tuple[str, dict[str, Any]]]


def read_draws(path: Path) -> Iterator[tuple[str, Draw]]:
    """Each draw with its place. Scored draws are read without their scores."""
    return as_draws(read_fields(path))


def as_draws(placed: Placed) -> Iterator[tuple[str, Draw]]:
    for place, fields in placed:
        if not VERDICT_FIELDS.isdisjoint(fields):
            if "outcomes" not in fields:
                taken = min(VERDICT_FIELDS & fields.keys())
                raise InputError(f"{place}: scoring writes the field '{taken}'; rename yours")
            fields = {name: value for name, value in fields.items() if name not in VERDICT_FIELDS}
        yield place, validate(Draw, fields, place)


def read_scored(path: Path) -> Iterator[tuple[str, ScoredDraw]]:
    """Each scored draw with its place. `instance` and `outcomes` are enough."""
    return ScoredReader(stem(path)).read(read_fields(path))


class ScoredReader:
    """Fills in what one file's lines leave out."""

    def __init__(self, default_model: str) -> None:
        self._defaults = {"task": OWN_TASK, "model": default_model, "draw": 0}
        self._seen: Counter[object] = Counter()

    def read(self, placed: Placed) -> Iterator[tuple[str, ScoredDraw]]:
        for place, fields in placed:
            if "outcomes" not in fields and "output" in fields:
                raise InputError(
                    f"{place}: this draw has no 'outcomes'; run `vtc score` on it first"
                )
            if records_an_error(fields):
                raise InputError(
                    f"{place}: this draw records an error. Make it again; or, to count such "
                    "draws as failed attempts, add errors=empty"
                )
            record = validate(ScoredDraw, self._defaults | fields, place)
            if "draw" not in fields:
                pool = (record.configuration, record.instance, record.chain)
                record.draw = self._seen[pool]
                self._seen[pool] += 1
            yield place, record


def records_an_error(fields: dict[str, Any]) -> bool:
    return bool(fields.get("error")) or str(fields.get("status")).lower() == "error"


def write_records(path: Path, records: Iterable[Record]) -> None:
    write_objects(path, (record.as_json() for record in records))


def holds_scores(path: Path) -> bool:
    return any("outcomes" in fields for _, fields in read_fields(path))


def record_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(SUFFIXES) and not path.name.startswith(".")
    )


def read_fields(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    empty = True
    for pair in as_fields(read_objects(path)):
        empty = False
        yield pair
    if empty:
        raise InputError(f"{path}: holds no draws")


def as_fields(placed: Placed) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, fields in placed:
        if not fields.keys() <= FIELDS:
            fields = _with_plain_names(fields, place)
        check_version(fields, DRAW_FORMAT, place)
        yield place, fields


def _with_plain_names(fields: dict[str, Any], place: str) -> dict[str, Any]:
    """Reads "Temperature" as `temperature`; as a field of the user's own it would pool draws."""
    renamed: dict[str, Any] = {}
    for name, value in fields.items():
        plain = name.strip().lower()
        if plain in FIELDS and plain in renamed:
            raise InputError(f"{place}: the field '{plain}' is there twice, spelled differently")
        renamed[plain if plain in FIELDS else name] = value
    return renamed


def stem(path: Path) -> str:
    return unpacked(path).stem


def unpacked(path: Path) -> Path:
    """Its name without the ending of a compression."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".zst") else path
