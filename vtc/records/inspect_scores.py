"""The outcomes that a score of Inspect AI stands for."""

from collections.abc import Mapping
from typing import Any

from vtc.records.draws import check_outcomes

DRAW = "vtc"  # in the metadata of a sample of one of our tasks: the fields of its draw
# As Inspect's value_to_float reads them.
_WORDS = {"c": 1.0, "yes": 1.0, "true": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "no": 0.0, "false": 0.0}


def value_of(value: object) -> float:
    try:
        if isinstance(value, str) and value.lower() in _WORDS:
            return _WORDS[value.lower()]
        if isinstance(value, str | int | float) and 0 <= (number := float(value)) <= 1:
            return number
    except ValueError:
        pass
    raise ValueError(f"the score {value!r:.60} is neither a grade nor a number from 0 to 1")


def outcomes_of(
    value: object, answer: str | None, metadata: Mapping[str, Any] | None
) -> list[str] | dict[str, float]:
    if metadata and "outcomes" in metadata:
        return check_outcomes(metadata["outcomes"])
    if value_of(value) < 1:
        return []
    if not (answer and answer.strip()):
        raise ValueError("a correct score needs an answer, or metadata with 'outcomes'")
    return [answer.strip()]
