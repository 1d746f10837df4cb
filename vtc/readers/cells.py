"""Parses the text of one cell, as JSON, spreadsheets, pandas and R write it."""

import ast
import math
import re
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import polars as pl

from vtc.errors import InputError
from vtc.readers.column_names import VALIDITY, plain_name
from vtc.records import draws
from vtc.records.draws import FIELD_TYPES, NOT_SCORED, Name, Number, Outcomes
from vtc.records.labels import LabelValue, label_value
from vtc.settings.options import Arm, NonNegative
from vtc.settings.parsing import convert_value
from vtc.utils.jsonl import as_plain_json, parse_json

MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "none", "null", "nan")
_TEXT_TYPES = (Name, Name | None, str, str | None, Arm)
_YES = re.compile(r"true|t|yes|y|pass|passed|correct|valid|success|ok|accepted|solved|resolved")
_NO = re.compile(
    r"(?:fail|failed|failure|error|incorrect|invalid|wrong|timeout|timed|rejected)(?:[ :_].*)?"
    r"|false|f|no|n|(?:runtime|compile|compilation)[ _]error|\w+[ _]limit[ _]exceeded",
    re.DOTALL,
)
_ZERO_OR_ONE = re.compile(r"([01])(?:[.,]0+)?(?:e[+-]0+)?")
_TEXT_PARTS = ("text", "output_text")
_NO_ERROR = ("0", "0.0", "false", "no", "[]", "{}")
# In a table of the user's own, versions 1 and 2 are more likely those of a prompt or a model.
_VERSIONS = {False: [draws.DRAW_FORMAT], True: [draws.DRAW_FORMAT, draws.LABELLED_DRAW_FORMAT]}
_TYPES = FIELD_TYPES | {"weight": NonNegative, "error": str, "finish_reason": str, NOT_SCORED: str}


def truth_of(text: str) -> bool | None:
    """Reads a verdict such as "TRUE", "no", "1.00", "passed" or "failed: no output"."""
    word = text.strip().lower()
    if number := _ZERO_OR_ONE.fullmatch(word):
        return number[1] == "1"
    return True if _YES.fullmatch(word) else False if _NO.fullmatch(word) else None


def number_of(text: str) -> float | None:
    """Reads a number or a verdict, where yes is 1 and no is 0. Gives None for other text."""
    if (truth := truth_of(text)) is not None:
        return float(truth)
    with suppress(ValueError):
        return convert_value(text.strip(), Number)  # type: ignore[no-any-return]
    return None


def is_missing(text: str | None) -> bool:
    """Tells whether a cell is empty, or holds a word such as NA."""
    return text is None or text.strip().lower() in ("", *MISSING_WORDS)


def parse_cell(name: str, text: str | None, is_own: bool = False) -> Any:
    """Returns the value of one of a draw's fields, or None. Raises `ValueError` with the cause."""
    is_text = _TYPES[name] in _TEXT_TYPES and name != "error"
    if name in ("task", "model", "instance") or (is_text and is_own):
        return convert_value(text, _TYPES[name]) if text else None
    if text is None or (text in ("", "NA") if is_text else is_missing(text)):
        return None
    if name == "error":
        return None if text.lower() in _NO_ERROR else text
    if name == "thinking":
        return convert_value(text if truth_of(text) is None else truth_of(text), bool)
    if name == "version" and number_of(text) not in _VERSIONS[is_own]:
        raise ValueError("a later format needs a later vtc")
    if name == "units":
        units = convert_value(as_nested(text), dict[str, Any])
        return {unit: check_outcomes(value) for unit, value in units.items() if value is not None}
    value = text.lower() if name == "arm" else text if is_text else as_nested(text)
    if name != "settings" and isinstance(value, dict):  # a DataFrame gives all rows the same keys
        value = {key: each for key, each in value.items() if each is not None}
    return convert_value(value, _TYPES[name])


def parse_verdict(threshold: float | None, text: str | None) -> bool | None:
    """Tells whether a verdict is a pass, or raises `ValueError`. A threshold is for numbers."""
    if text is None or is_missing(text):
        return None
    if (number := number_of(text)) is None:
        raise ValueError("it must be true or false. If it is a list, write [] after its name")
    if threshold is None and number not in (0, 1):
        raise ValueError("it must be true or false. To let X or more pass, add threshold=X")
    lowest = 1 if threshold is None or text.strip()[0].isalpha() else threshold
    # A reward of 0.7 that was kept in 32 bits is 0.699999988.
    return number >= lowest or math.isclose(number, lowest, rel_tol=1e-7)


def parse_label(text: str | None) -> LabelValue | None:
    """Returns the value of a label's cell, or None if it is empty."""
    return label_value(normalize("NFC", text)) if text else None


def bad_cell(name: str, value: object, error: ValueError, is_chosen: bool = False) -> str:
    """Says why a cell was refused. A column may have one of our names only by chance."""
    is_needed = is_chosen or plain_name(name) in ("draw", "outcomes", "weight", *VALIDITY)
    advice = "" if is_needed else f". If the column means something else, add ignore=[{name}]"
    return f"{name!r} is {value!r:.60}: {error}{advice}."


def parse_outcomes(text: str | None) -> Outcomes:
    """Reads a list of outcomes or a map to weights. Raises `ValueError` with the cause."""
    if is_missing(text := (text or "").strip()):
        return [text] if text else []  # whether it is a failure is decided with other outcomes
    return check_outcomes(as_nested(text))


def check_outcomes(value: object) -> Outcomes:
    """Returns a list of outcomes or a map to their weights. Raises `ValueError` for all else."""
    if isinstance(value, list | tuple):
        # Numbers are common labels of a partition. Any other type is a mistake.
        names = [str(name) if type(name) in (int, float) else name for name in value]
        if all(isinstance(name, str) for name in names):
            return names
        raise ValueError("each outcome must be text that is not empty")
    if not isinstance(value, dict):
        raise ValueError(
            'it must be JSON, such as ["a", "b"], [] or {"a": 0.5}. If each row has one outcome, '
            "name its column with columns.outcome=NAME"
        )
    # A DataFrame gives all rows the same keys, with no weight where a draw lacks the outcome.
    weights = {str(name): weight for name, weight in value.items() if weight is not None}
    if not all(type(each) in (int, float) and 0 <= each <= 1e100 for each in weights.values()):
        raise ValueError("each weight must be a number of 0 or more")
    return weights


def reply_of(value: Any) -> Any:
    """Returns the text of a chat's last assistant message. Any other value stays as it is."""
    messages = as_nested(value)
    for message in reversed(messages if isinstance(messages, list) else [messages]):
        if isinstance(message, dict) and message.get("role") == "assistant":
            with suppress(LookupError, TypeError):
                return text_of(message.get("content"))
    return value


def replies_of(texts: pl.Series) -> pl.Series:
    """Replaces each chat among some texts by its reply."""
    chats = texts.str.contains(r"^[\[{].*assistant").arg_true()
    return texts.clone().scatter(
        chats, pl.Series(map(reply_of, texts.gather(chats)), dtype=pl.String)
    )


def text_of(content: Any, separator: str = "") -> str:
    """Returns the text of a message's content, which may be a list of parts."""
    if isinstance(content, str):
        return content
    return separator.join(part["text"] for part in content or () if part["type"] in _TEXT_PARTS)


def as_nested(value: Any) -> Any:
    """Returns the list or the object that some text spells, or else the value itself."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(InputError):
            return parse_json(value, "a cell", "JSON")
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # pandas writes Python's notation. NumPy's ['a' 'b'] would be read as ['ab'].
            if repr(found := ast.literal_eval(value)).replace(" ", "") == value.replace(" ", ""):
                return as_plain_json(found)
    return value
