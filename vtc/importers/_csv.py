"""A table with a row for each draw, or for each draw and outcome. Ids and outcomes stay text."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import Any

from vtc.console import notice, some
from vtc.errors import InputError
from vtc.importers._numbering import POOL, Draws, absent_draws
from vtc.records.draws import check_outcomes
from vtc.records.files import Placed
from vtc.records.jsonl import MAX_LINE_CHARACTERS, read_text
from vtc.settings.schema import Reading

Row = dict[str, str]

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20
_NO_ERROR = ("", "0", "false", "no", "na", "n/a", "nan", "none", "null")
_OF_A_DRAW = (*POOL, "instance", "draw", "quality", "status", "error", "output_tokens")
_VALIDITY = ("valid", "passed", "pass", "correct", "success")
_KNOWN = {*_OF_A_DRAW, *_VALIDITY, "output", "outcome", "outcomes", "weight"}
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0", "pass", "passed"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0", "fail", "failed"), False
)


def read_csv(path: Path, options: Reading, *, scored: bool) -> Placed:
    draws: Draws = {}
    others: dict[
        object, Row
    ] = {}  # what each draw's first row has in the columns that are not read
    for place, row in _rows(path, "instance"):
        if not draws:
            _check_columns(path, row, scored=scored)
        if row.get("error", "").lower() in _NO_ERROR:
            row.pop("error", None)
        fields: dict[str, Any] = {name: row[name] for name in _OF_A_DRAW if row.get(name)}
        for name in ("temperature", "quality", "draw"):
            if name in fields or (name == "draw" and name in row):
                fields[name] = _number(row[name], name, place)
        fields |= {"outcomes": _outcomes(row, place)} if scored else {"output": row["output"]}

        key = (tuple(map(fields.get, POOL)), fields.get("instance"), fields.get("draw", place))
        first = others.setdefault(key, {name: row[name] for name in row.keys() - _KNOWN})
        if differing := sorted(name for name in first if first[name] != row[name]):
            raise InputError(
                f"{place}: another row of this draw has another {differing[0]!r}. If they are two "
                "draws, number them apart; if not, remove that column"
            )
        _merge(draws.setdefault(key, (place, fields))[1], fields, place)
    if not draws:
        raise InputError(f"{path}: holds no draws")
    return [*draws.values(), *absent_draws(path, draws, fill_short=options.errors == "empty")]


def read_ids(path: Path) -> dict[str, str]:
    ids: dict[str, str] = {}
    for place, row in _rows(path, "instance"):
        if not (row.get("id") and row["instance"]):
            raise InputError(f"{place}: needs their 'id' and our 'instance'")
        if ids.setdefault(row["id"], row["instance"]) != row["instance"]:
            raise InputError(f"{place}: the id {row['id']!r} stands for two instances")
    if not ids:
        raise InputError(f"{path}: holds no ids")
    return ids


def _rows(path: Path, needed: str) -> Iterator[tuple[str, Row]]:
    lines = io.StringIO(read_text(path))
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    skipped, separator, header = _find_header(path, lines, needed)
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: the column '{twice[0]}' is there twice")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    try:
        for cells in reader:
            place = f"{path}, line {skipped + 1 + reader.line_num}"
            if not "".join(cells).strip() or [_name(cell) for cell in cells] == header:
                continue
            if len(cells) < len(header) or "".join(cells[len(header) :]).strip():
                raise InputError(f"{place}: {len(cells)} cells, and the header has {len(header)}")
            if separator == "\t" and _swallows_rows(cells, len(header)):
                raise InputError(f"{place}: a quotation mark joins several rows into one cell")
            pairs = zip(header, cells, strict=False)
            yield place, {name: cell if name == "output" else cell.strip() for name, cell in pairs}
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + 1 + reader.line_num}: {error}") from error


def _swallows_rows(cells: list[str], width: int) -> bool:
    """Many programs write tab-separated files without quoting, and a quotation mark as it is."""
    inner = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count("\t") == width - 1 and not line.startswith("\t") for line in inner)


def _find_header(path: Path, lines: Iterator[str], needed: str) -> tuple[int, str, list[str]]:
    """The first row with the column `needed`: the lines before it, its separator and its names."""
    for skipped, line in enumerate(islice(lines, _MOST_TITLE_LINES)):
        for separator in _SEPARATORS:
            names = [_name(cell.strip().strip('"')) for cell in line.split(separator)]
            if needed in names and len(names) > 1:
                return skipped, separator, names
    raise InputError(f"{path}: no header with the column '{needed}' and at least one other")


def _name(cell: str) -> str:
    return "_".join(cell.lower().split())


def _check_columns(path: Path, row: Row, *, scored: bool) -> None:
    if scored and ("outcome" in row) == ("outcomes" in row):
        hint = "; for replies, run `vtc score` first" * ("output" in row)
        raise InputError(f"{path}: needs one column 'outcome' or 'outcomes'{hint}")
    if not scored and not {"output", "draw"} <= row.keys():
        raise InputError(f"{path}: needs the columns 'draw' and 'output'")
    if unknown := [repr(name) for name in row if name and name not in _KNOWN]:
        notice(f"{path}: columns that are not read: {some(unknown, 10)}")


def _number(text: str, name: str, place: str) -> float:
    with suppress(ValueError):
        # None of these columns has thousands, so a comma is a decimal one.
        if isfinite(number := float(text if name == "draw" else text.replace(",", "."))):
            return number
    raise InputError(f"{place}: '{name}' is {text!r:.40}, not a number")


def _outcomes(row: Row, place: str) -> dict[str, Any]:
    for name in _VALIDITY:
        if name in row and row[name].lower() not in _TRUTH and not row.get("error"):
            raise InputError(f"{place}: '{name}' is {row[name]!r:.40}, not true or false")
        if name in row and not _TRUTH.get(row[name].lower()):
            return {}
    if outcome := row.get("outcome"):
        return {outcome: _number(row["weight"], "weight", place) if "weight" in row else 1}
    if any(row.get(name) for name in _VALIDITY) and "outcome" in row:
        raise InputError(f"{place}: a valid draw needs an outcome")
    try:
        value = check_outcomes(json.loads(row.get("outcomes") or "[]"))
    except (ValueError, RecursionError):
        raise InputError(
            f'{place}: \'outcomes\' must be a JSON list, such as ["a", "b"]; '
            "for one outcome in a row, name the column 'outcome'"
        ) from None
    return value if isinstance(value, dict) else dict.fromkeys(value, 1)


def _merge(draw: dict[str, Any], fields: dict[str, Any], place: str) -> None:
    if draw is fields:
        return
    if "outcomes" not in fields or fields | {"outcomes": None} != draw | {"outcomes": None}:
        raise InputError(f"{place}: another row of this draw says something else about it")
    for outcome, weight in fields["outcomes"].items():
        if draw["outcomes"].setdefault(outcome, weight) != weight:
            raise InputError(f"{place}: outcome {outcome!r:.80} has two weights")
