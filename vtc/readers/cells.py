"""Parses the text of one cell, as JSON, spreadsheets, pandas and R write it."""

import ast
import re
from contextlib import suppress
from typing import Any

import msgspec

from vtc.readers.column_names import VALIDITY, plain_name
from vtc.records.draws import DRAW_FORMAT, FIELD_TYPES, NOT_SCORED, Outcomes
from vtc.settings.options import NonNegative
from vtc.settings.parsing import convert_value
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
    "pilot_of",
)
NESTED_FIELDS = (
    "settings",
    "generator",
    "toolchain",
    "set_measures",
    "units",
    "outcomes",
    "excluded_instances",
)
_YES_OR_NO = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(
    ("false", "f", "no", "n"), False
)
_SUCCESS = re.compile(r"pass|passed|correct|valid|success|ok|accepted|solved|resolved")
_FAILURE = re.compile(
    r"(?:fail|failed|failure|error|incorrect|invalid|wrong|timeout|timed|rejected)(?:[ :_].*)?"
    r"|(?:runtime|compile|compilation)[ _]error|\w+[ _]limit[ _]exceeded",
    re.DOTALL,
)
_ZERO_OR_ONE = re.compile(r"([01])(?:[.,]0+)?(?:e[+-]0+)?")
_NO_ERROR = ("0", "0.0", "false", "no", "[]", "{}")
_OUTCOMES = msgspec.json.Decoder(Outcomes)
_TYPES = FIELD_TYPES | {"weight": NonNegative, "error": str, "finish_reason": str, NOT_SCORED: str}


def yes_or_no(text: str) -> bool | None:
    """Reads a truth value such as "TRUE", "no" or "1.00". Gives None for other text."""
    word = text.strip().lower()
    number = _ZERO_OR_ONE.fullmatch(word)
    return number[1] == "1" if number else _YES_OR_NO.get(word)


def truth_of(text: str) -> bool | None:
    """Reads a truth value, or a verdict such as "passed" or "failed: no output"."""
    word = text.strip().lower()
    if _SUCCESS.fullmatch(word):
        return True
    return False if _FAILURE.fullmatch(word) else yes_or_no(word)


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
        raise ValueError("a later format needs a later vtc")
    if name == "units":
        units = convert_value(parse_nested(text), dict[str, Any])
        return {unit: check_outcomes(value) for unit, value in units.items() if value is not None}
    value = parse_nested(text) if name in NESTED_FIELDS else text.lower() if name == "arm" else text
    if name != "settings" and isinstance(value, dict):  # a DataFrame gives all rows the same keys
        value = {key: each for key, each in value.items() if each is not None}
    return convert_value(value, _TYPES[name])


def bad_cell(name: str, value: object, error: ValueError) -> str:
    """Says why a cell was refused. A column may have one of our names only by chance."""
    is_needed = plain_name(name) in ("draw", "outcomes", "weight", *VALIDITY)
    advice = "" if is_needed else f". If the column means something else, add ignore=[{name}]"
    return f"{name!r} is {value!r:.60}: {error}{advice}."


def parse_outcomes(text: str | None) -> Outcomes:
    """Reads a list of outcomes or a map to weights. Raises `ValueError` with the cause."""
    try:
        return _OUTCOMES.decode(text or "[]")  # type: ignore[no-any-return]
    except (msgspec.DecodeError, RecursionError):
        text = (text or "").strip()
        if is_missing(text):
            return [text] if text else []  # whether it is a failure is decided with other outcomes
    try:
        value = parse_nested(text)
    except ValueError as error:
        raise ValueError(
            f'{error}, such as ["a", "b"]. If each row has one outcome, name its column with '
            "columns.outcome=NAME"
        ) from None
    return check_outcomes(value)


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


def parse_nested(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return from_json(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        # pandas writes Python's notation. NumPy's ['a' 'b'] would be read as ['ab'].
        if repr(value := ast.literal_eval(text)).replace(" ", "") == text.replace(" ", ""):
            return value
    raise ValueError("it must be JSON")
