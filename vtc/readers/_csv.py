"""A table with a row for each draw, or for each draw and outcome. Ids and outcomes stay text."""

import json
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.readers._numbering import POOL, Draws, absent_draws
from vtc.readers._table import Row, read_rows
from vtc.records.draws import check_outcomes
from vtc.records.files import Placed, records_an_error
from vtc.settings.schema import Reading
from vtc.utils.console import notice, some

_NO_ERROR = ("", "0", "false", "no", "na", "n/a", "nan", "none", "null")
_OF_A_DRAW = (*POOL, "instance", "draw", "quality", "status", "error", "output_tokens")
_VALIDITY = ("valid", "passed", "pass", "correct", "success")
_KNOWN = {*_OF_A_DRAW, *_VALIDITY, "output", "outcome", "outcomes", "weight"}
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0", "pass", "passed"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0", "fail", "failed"), False
)
_VERDICTS = {"pass", "passed", "fail", "failed"}
_GOOD_STATUSES = {"ok", "", *_VALIDITY, *(word for word, truth in _TRUTH.items() if truth)}


def read_csv(path: Path, options: Reading, *, scored: bool) -> Placed:
    joiner = _Joiner()
    cells: set[str] = set()  # of the column `outcome`, where no other says what is valid
    for place, part, row in read_rows(path, "instance"):
        states_validity = not row.keys().isdisjoint(_VALIDITY)
        if options.outcome == "pass" and states_validity and "outcomes" not in row:
            row["outcome"] = row.get("outcome") or "pass"
        if not joiner.draws:
            _check_columns(path, row, scored=scored)
        fields = _fields(row, place, scored=scored)
        if scored and not states_validity:
            _check_status(fields, place)
            cells.add(row.get("outcome", "").lower())
        joiner.add(place, part, fields, {name: row[name] for name in row.keys() - _KNOWN})
    if not (draws := joiner.draws):
        raise InputError(f"{path}: holds no draws")
    _check_cells(path, cells - {""}, options)
    return [*draws.values(), *absent_draws(path, draws, fill_short=options.errors == "empty")]


class _Joiner:
    """Makes one draw of the rows that have one number."""

    def __init__(self) -> None:
        self.draws: Draws = {}
        self._firsts: dict[object, tuple[int, Row]] = {}
        self._previous: object = None

    def add(self, place: str, part: int, fields: dict[str, Any], unread: Row) -> None:
        key = (tuple(map(fields.get, POOL)), fields.get("instance"), fields.get("draw", place))
        is_apart, self._previous = key != self._previous, key
        first_place, draw = self.draws.setdefault(key, (place, fields))
        first_part, first = self._firsts.setdefault(key, (part, unread))
        if draw is fields:
            return
        if differing := sorted(name for name in first if first[name] != unread[name]):
            raise InputError(
                f"{place}: another row of this draw has another {differing[0]!r}. If they are two "
                "draws, number them apart; if not, remove that column"
            )
        if first_part != part or (is_apart and _starts_over(draw, fields)):
            raise InputError(
                f"{place}: this draw is at {first_place} too, as if two runs had been "
                "joined. Number them apart; if it is one draw, put its rows together"
            )
        _merge(draw, fields, place)


def read_ids(path: Path) -> dict[str, str]:
    ids: dict[str, str] = {}
    for place, _, row in read_rows(path, "instance"):
        if not (row.get("id") and row["instance"]):
            raise InputError(f"{place}: needs their 'id' and our 'instance'")
        if ids.setdefault(row["id"], row["instance"]) != row["instance"]:
            raise InputError(f"{place}: the id {row['id']!r} stands for two instances")
    if not ids:
        raise InputError(f"{path}: holds no ids")
    return ids


def _check_columns(path: Path, row: Row, *, scored: bool) -> None:
    if scored and ("outcome" in row) == ("outcomes" in row):
        hint = "; for replies, run `vtc score` first" * ("output" in row)
        raise InputError(f"{path}: needs one column 'outcome' or 'outcomes'{hint}")
    if scored and {"outcomes", "weight"} <= row.keys():
        raise InputError(
            f"{path}: 'weight' goes with the column 'outcome'; in 'outcomes', "
            'give weights as {"a": 0.5}'
        )
    if not scored and not {"output", "draw"} <= row.keys():
        raise InputError(f"{path}: needs the columns 'draw' and 'output'")
    if unknown := [repr(name) for name in row if name and name not in _KNOWN]:
        notice(f"{path}: columns that are not read: {some(unknown, 10)}")


def _fields(row: Row, place: str, *, scored: bool) -> dict[str, Any]:
    if row.get("error", "").lower() in _NO_ERROR:
        row.pop("error", None)
    fields: dict[str, Any] = {name: row[name] for name in _OF_A_DRAW if row.get(name)}
    for name in ("temperature", "quality", "draw"):
        if name in fields or (name == "draw" and name in row):
            fields[name] = _number(row[name], name, place)
    return fields | ({"outcomes": _outcomes(row, place)} if scored else {"output": row["output"]})


def _check_status(fields: dict[str, Any], place: str) -> None:
    status = fields.get("status", "")
    if fields["outcomes"] and status.lower() not in _GOOD_STATUSES and not records_an_error(fields):
        raise InputError(
            f"{place}: has an outcome, and the status {status!r:.40} in place of 'ok'. "
            "Say in a column 'valid' whether it counts"
        )


def _check_cells(path: Path, cells: set[str], options: Reading) -> None:
    """Any text is an outcome, so a column that means something else would look like success."""
    if cells <= _TRUTH.keys() and not all(map(_TRUTH.get, cells)):
        doubt = (
            f"{path}: every outcome is {' or '.join(map(repr, sorted(cells)))}. If these are "
            "verdicts, name the column 'passed' and add outcome=pass"
        )
        if options.outcome == "pass" or cells <= _VERDICTS:
            raise InputError(f"{doubt}; if they are answers, add a column 'valid'")
        notice(doubt)
    elif cells and all(cell.startswith("[") and cell.endswith("]") for cell in cells):
        notice(f"{path}: each list is one outcome. For lists of them, name the column 'outcomes'")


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


def _starts_over(draw: dict[str, Any], fields: dict[str, Any]) -> bool:
    """Whether a later row does anything but add outcomes to those of its draw."""
    before, now = draw.get("outcomes"), fields.get("outcomes")
    return not (before and now and before.keys().isdisjoint(now))


def _merge(draw: dict[str, Any], fields: dict[str, Any], place: str) -> None:
    if "outcomes" not in fields or fields | {"outcomes": None} != draw | {"outcomes": None}:
        raise InputError(f"{place}: another row of this draw says something else about it")
    for outcome, weight in fields["outcomes"].items():
        if draw["outcomes"].setdefault(outcome, weight) != weight:
            raise InputError(f"{place}: outcome {outcome!r:.80} has two weights")
