"""Defines one line of a check's result."""

import json
from typing import Literal, NamedTuple

Verdict = (
    Literal["pass", "fail", "tolerated", "skipped"]
    | Literal["agrees", "agrees within rounding", "disagrees", "needs the draws"]  # the paper
    | Literal["within tolerance", "beyond tolerance"]  # a rerun's cells, which decide nothing
)
FAILURES = ("fail", "disagrees")


class Check(NamedTuple):
    """Says what one check expected, what it found, and what that means."""

    check: str
    expected: str
    actual: str
    verdict: Verdict


def verdict_of(holds: bool) -> Verdict:
    """Returns "pass" if something holds, and otherwise "fail"."""
    return "pass" if holds else "fail"


def expect(check: str, expected: object, actual: object) -> Check:
    """Returns a check that passes if two values are equal."""
    return Check(check, brief(expected), brief(actual), verdict_of(expected == actual))


def brief(value: object) -> str:
    """Spells a value in at most 300 characters."""
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 300 else f"{text[:297]}..."
