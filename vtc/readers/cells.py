"""Parses the text of one cell, as JSON, spreadsheets, pandas and R write it."""

import ast
import re
from contextlib import suppress
from typing import Any

import msgspec

from vtc.records.draws import DRAW_FORMAT, FIELD_TYPES, Outcomes
from vtc.settings.options import NonNegative, convert_value
from vtc.utils.jsonl import from_json

MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "none", "null", "nan")
NUMBER_FIELDS = (
    "version",
    "temperature",
    "chain",
    "draw",
    "quality",
    "input_tokens",
    "output_tokens",
)
NESTED_FIELDS = ("settings", "generator", "toolchain", "set_measures", "units", "outcomes")
_TRUE = "true t yes y 1 1.0 pass passed correct valid success ok accepted solved resolved"
_FALSE = "false f no n 0 0.0 fail failed failure incorrect invalid wrong timeout timed rejected"
_TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_NO_ERROR = ("0", "0.0", "false", "no", "[]", "{}")
_OUTCOMES = msgspec.json.Decoder(Outcomes)
_TYPES = FIELD_TYPES | {"weight": NonNegative, "error": str, "finish_reason": str}


def truth_of(text: str) -> bool | None:
    """Reads a verdict such as "TRUE", "0" or "failed: no output". Gives None for other text."""
    word = text.strip().lower()
    if word in _TRUTH:
        return _TRUTH[word]
    start = re.match(r"([a-z]{4,})[ :_]", word)
    return False if start and _TRUTH.get(start[1]) is False else None


def is_missing(text: str | None) -> bool:
    return text is None or text.strip().lower() in ("", *MISSING_WORDS)


def parse_cell(name: str, text: str | None) -> Any:
    """Returns the value of one of a draw's fields, or None. Raises `ValueError` with the cause."""
    if name in ("task", "model", "instance"):
        return text or None
    is_text = name not in (*NUMBER_FIELDS, *NESTED_FIELDS, "thinking", "weight", "error")
    if text is None or (text in ("", "NA") if is_text else is_missing(text)):
        return None
    if name == "error":
        return None if text.lower() in _NO_ERROR else text
    if name == "thinking":
        return convert_value(text if truth_of(text) is None else truth_of(text), bool)
    if name == "version" and text not in (str(DRAW_FORMAT), f"{DRAW_FORMAT}.0"):
        raise ValueError(
            "a later format needs a later vtc. If it is your own, add ignore=[version]"
        )
    if name == "units":
        units = convert_value(_parse_nested(text), dict[str, Any])
        return {unit: check_outcomes(value) for unit, value in units.items() if value is not None}
    value = (
        _parse_nested(text) if name in NESTED_FIELDS else text.lower() if name == "arm" else text
    )
    if name != "settings" and isinstance(value, dict):  # a DataFrame gives all rows the same keys
        value = {key: each for key, each in value.items() if each is not None}
    return convert_value(value, _TYPES[name])


def parse_outcomes(text: str | None) -> Outcomes:
    """Reads a list of outcomes or a map to weights. Raises `ValueError` with the cause."""
    try:
        return _OUTCOMES.decode(text or "[]")  # type: ignore[no-any-return]
    except (msgspec.DecodeError, RecursionError):
        text = (text or "").strip()
        if is_missing(text):
            return [text] if text else []  # whether it is a failure is decided with other outcomes
        return check_outcomes(_parse_nested(text))


def check_outcomes(value: object) -> Outcomes:
    if isinstance(value, list | tuple):
        # Whole numbers are common labels of a partition. Any other type is a mistake.
        names = [str(name) if type(name) is int else name for name in value]
        if all(isinstance(name, str) for name in names):
            return names
        raise ValueError("each outcome must be text that is not empty")
    if not isinstance(value, dict):
        raise ValueError("it must be a list of outcomes ([] for none) or a map to weights")
    # A DataFrame gives all rows the same keys, with no weight where a draw lacks the outcome.
    weights = {str(name): weight for name, weight in value.items() if weight is not None}
    if not all(
        type(weight) in (int, float) and 0 <= weight <= 1e100 for weight in weights.values()
    ):
        raise ValueError("each weight must be a number of 0 or more")
    return weights


def _parse_nested(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return from_json(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        # pandas writes Python's notation. NumPy's ['a' 'b'] would be read as ['ab'].
        if repr(value := ast.literal_eval(text)).replace(" ", "") == text.replace(" ", ""):
            return value
    raise ValueError(
        'it must be JSON, such as ["a", "b"]. If each row has one outcome, name its column with '
        "columns.outcome=NAME"
    )
