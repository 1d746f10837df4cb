"""A table with a row for each draw, or for each draw and outcome. Ids and outcomes stay text."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import Any

from vtc.console import notice, some
from vtc.errors import InputError
from vtc.records.draws import Configuration, check_outcomes
from vtc.records.files import Placed
from vtc.records.jsonl import MAX_LINE_CHARACTERS, read_text
from vtc.settings.schema import Reading

Row = dict[str, str]
Draws = dict[tuple[object, ...], tuple[str, dict[str, Any]]]

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20
_MOST_COUNTED = 200
_POOL = (*Configuration._fields, "chain")
_OF_A_DRAW = (*_POOL, "instance", "draw", "quality", "status", "error", "output_tokens")
_VALIDITY = ("valid", "passed", "pass", "correct", "success")
_KNOWN = {*_OF_A_DRAW, *_VALIDITY, "output", "outcome", "outcomes", "weight"}
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0", "pass", "passed"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0", "fail", "failed"), False
)


def read_csv(path: Path, options: Reading, *, scored: bool) -> Placed:
    draws: Draws = {}
    for place, row in _rows(path, "instance"):
        if not draws:
            _check_columns(path, row, scored=scored)
        fields: dict[str, Any] = {name: row[name] for name in _OF_A_DRAW if row.get(name)}
        for name in ("temperature", "quality", "draw"):
            if name in fields or (name == "draw" and name in row):
                fields[name] = _number(row[name], name, place)
        if _TRUTH.get(fields.get("error", "").lower()) is False:
            del fields["error"]
        if scored:
            outcomes = _outcomes(row, place)
            fields["outcomes"] = {"pass": 1} if outcomes and options.outcome == "pass" else outcomes
        else:
            fields["output"] = row["output"]
        _add(draws, place, fields)
    if not draws:
        raise InputError(f"{path}: holds no draws")
    return [*draws.values(), *_absent(path, draws, options)]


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
            pairs = zip(header, cells, strict=False)
            yield place, {name: cell if name == "output" else cell.strip() for name, cell in pairs}
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + 1 + reader.line_num}: {error}") from error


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


def _add(draws: Draws, place: str, fields: dict[str, Any]) -> None:
    pool = tuple(fields.get(name) for name in _POOL)
    _, draw = draws.setdefault(
        (pool, fields.get("instance"), fields.get("draw", place)), (place, fields)
    )
    if draw is fields:
        return
    if "outcomes" not in fields or fields | {"outcomes": None} != draw | {"outcomes": None}:
        raise InputError(f"{place}: another row of this draw says something else about it")
    for outcome, weight in fields["outcomes"].items():
        if draw["outcomes"].setdefault(outcome, weight) != weight:
            raise InputError(f"{place}: outcome {outcome!r:.80} has two weights")


def _absent(path: Path, draws: Draws, options: Reading) -> Placed:
    """With a row for each outcome, a draw that has none is easily left out."""
    pools: defaultdict[object, defaultdict[object, dict[float, Any]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for (pool, instance, _), (_, fields) in draws.items():
        if "draw" in fields:
            pools[pool][instance][fields["draw"]] = fields
    for instances in pools.values():
        every = set().union(*instances.values())
        low, high = int(min(every)), int(max(every))
        is_counted = high - low < 2 * len(every) or (low <= 1 and high < _MOST_COUNTED)
        is_unique = len(instances) > 1 and len(every) == sum(map(len, instances.values()))
        if is_unique and (not is_counted or high - low < len(every)):
            continue  # seeds, or numbers that run through the whole file
        if is_counted:
            every = set(range(low, high + 1))
        for instance, found in instances.items():
            lacking = sorted(every - found.keys())
            if lacking and lacking[0] > max(found) and options.errors != "empty":
                notice(f"{path}: instance {instance!r} has {len(found)} draws, others {len(every)}")
                continue
            labels = {
                k: v for k, v in next(iter(found.values())).items() if k in (*_POOL, "instance")
            }
            for number in lacking:
                place = f"{path}, draw {number:g} of instance {instance!r}"
                yield place, labels | {"draw": number, "error": "it has no row"}
