"""Reads and writes files of draws and of scored draws."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.records.draws import DRAW_FORMAT, VERDICT_FIELDS, Draw, Record, ScoredDraw
from vtc.records.jsonl import check_version, read_objects, validate, write_objects

OWN_TASK = "own"
SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")
_FIELDS = frozenset(ScoredDraw.model_fields)


def read_draws(path: Path) -> Iterator[tuple[str, Draw]]:
    """Each draw with its place. Scored draws are read without their scores."""
    for place, fields in _read_fields(path):
        if "outcomes" not in fields and (taken := sorted(VERDICT_FIELDS & fields.keys())):
            raise InputError(f"{place}: scoring writes the field '{taken[0]}'; rename yours")
        unscored = {name: value for name, value in fields.items() if name not in VERDICT_FIELDS}
        yield place, validate(Draw, unscored, place)


def read_scored(path: Path, default_model: str | None = None) -> Iterator[tuple[str, ScoredDraw]]:
    """Each scored draw with its place. `instance` and `outcomes` are enough."""
    defaults = {"task": OWN_TASK, "model": default_model or stem(path)}
    seen: Counter[object] = Counter()
    for place, fields in _read_fields(path):
        if "outcomes" not in fields and "output" in fields:
            raise InputError(f"{place}: this draw has no 'outcomes'; run `vtc score` on it first")
        if fields.get("error") or fields.get("status") == "error":
            raise InputError(
                f"{place}: this draw records an error. Make it again; or, if the failure was the "
                "model's, remove 'error' and give it another 'status'"
            )
        record = validate(ScoredDraw, defaults | {"draw": 0} | fields, place)
        if "draw" not in fields:
            pool = (record.configuration, record.instance, record.chain)
            record.draw = seen[pool]
            seen[pool] += 1
        yield place, record


def write_records(path: Path, records: Iterable[Record]) -> None:
    write_objects(path, (record.as_json() for record in records))


def holds_scores(path: Path) -> bool:
    return any("outcomes" in fields for _, fields in _read_fields(path))


def record_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(SUFFIXES) and not path.name.startswith(".")
    )


def _read_fields(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    empty = True
    for place, fields in read_objects(path):
        empty = False
        if not fields.keys() <= _FIELDS:
            fields = _with_plain_names(fields, place)
        check_version(fields, DRAW_FORMAT, place)
        yield place, fields
    if empty:
        raise InputError(f"{path}: holds no draws")


def _with_plain_names(fields: dict[str, Any], place: str) -> dict[str, Any]:
    """Reads "Temperature" as `temperature`; as a field of the user's own it would pool draws."""
    renamed: dict[str, Any] = {}
    for name, value in fields.items():
        plain = name.strip().lower()
        if plain in _FIELDS and plain in renamed:
            raise InputError(f"{place}: the field '{plain}' is there twice, spelled differently")
        renamed[plain if plain in _FIELDS else name] = value
    return renamed


def stem(path: Path) -> str:
    suffix = next((s for s in SUFFIXES if path.name.lower().endswith(s)), path.suffix)
    return path.name[: len(path.name) - len(suffix)]
