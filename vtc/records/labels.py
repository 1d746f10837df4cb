"""Handles a configuration's own labels, such as a checkpoint's step or a prompting method."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from vtc.settings.options import PLAIN

LabelValue = bool | int | float | str
Labels = tuple[tuple[str, LabelValue], ...]
"""Each label's name and value. A configuration leaves out a label that it has no value for."""

METHOD = "method"
SIZE_COLUMNS = ("instances", "total_draws")  # which say what a result rests on
RESULT_COLUMNS = frozenset(
    {
        "task",
        "edition",
        "arm",
        "model",
        "thinking",
        "temperature",
        "instance",
        "k",
        "tokens",
        "cost",
    }
    | {"vtc", "low", "high", "estimated", *SIZE_COLUMNS}
    | {"rank", "gap", "gap_low", "gap_high", "within_noise", "rank_at_1"}
    | {"a", "b", "difference", "lead_changes_at", "only", "weight", "outcome"}
    | {"draws", "best_single", "held_out", "mix", "single", "gain"}
    | {"metric", "value", "printed", "quality", "quality_rank", "vtc_rank"}
    | {"statuses", "settings", "generators", "toolchains"}
)
"""The names that results use. Any other column is a label, or a subgroup if it comes first."""

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d+)?(e[+-]?\d\d?)?", re.IGNORECASE | re.ASCII)


def label_value(text: str) -> LabelValue:
    """Reads a label's text, so that 50, 50.0 and "50" are one value in every format.

    Text such as 007 or 1.10 stays text, since as a number it could meet another label.
    """
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if not (match := _NUMBER.fullmatch(text)) or re.fullmatch(r"\.\d*[1-9]0+", match[1] or ""):
        return text
    if not any(match.groups()):
        return int(text)
    return int(number) if (number := float(text)).is_integer() and abs(number) < 1e15 else number


def natural_key(value: LabelValue) -> tuple[object, ...]:
    """Returns a key that sorts numbers by size, also within text, so step50 precedes step1000."""
    if not isinstance(value, str):
        return 0, value
    parts: list[object] = re.split(r"([0-9]{1,18}(?:\.[0-9]{1,18})?)", value)
    parts[1::2] = map(float, parts[1::2])  # type: ignore[arg-type]
    return 1, parts, value


def describe_labels(labels: Labels) -> list[str]:
    """Spells each label as `name=value`."""
    return [f"{n}={str(v).lower() if isinstance(v, bool) else v}" for n, v in labels]


def labels_in(row: Mapping[str, Any]) -> Labels:
    """Returns the labels in a result's row."""
    return as_labels({name: row[name] for name in label_columns(row)})


def as_labels(values: Mapping[str, Any]) -> Labels:
    """Orders labels by name and drops those that say nothing, so that equal ones are equal."""
    pairs = (pair for pair in values.items() if pair[1] is not None and pair != (METHOD, PLAIN))
    return tuple(sorted(pairs))


def budget_column(row: Mapping[str, Any]) -> str:
    """Returns the name of the column that has a row's budget."""
    return next((name for name in ("cost", "tokens") if name in row), "k")


def label_columns(row: Mapping[str, Any]) -> list[str]:
    """Returns the names of the labels in a result's row."""
    return [name for name in islice(row, 1, None) if name not in RESULT_COLUMNS]


def subgroup_column(row: Mapping[str, Any]) -> str | None:
    """Returns the column that `by=` has put first in a result's row, if there is one."""
    return None if (first := next(iter(row))) in RESULT_COLUMNS else first
