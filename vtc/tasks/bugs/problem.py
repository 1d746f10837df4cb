"""Describes a problem as its source has it, and as an edition freezes it."""

from typing import NamedTuple

from pydantic import BaseModel

from vtc.tasks.bugs.judge import Limits


class Problem(NamedTuple):
    """Holds a problem as its source has it. The programs are the C++ ones, in their order."""

    id: str
    statement: str
    limits: Limits
    tests: list[tuple[str, str]]  # each input with its output
    accepted: list[str]
    incorrect: list[str]
    uses_files: bool = False


class FrozenProblem(BaseModel):
    """Holds an instance's `data`."""

    statement: str
    limits: Limits
    references: list[str]
    classes: dict[str, list[str]]  # each class's members
    stored_inputs: list[str]  # for the baseline


def as_bytes(text: str) -> bytes:
    """Encodes a text for a program, even if it has half of a surrogate pair."""
    return text.encode(errors="surrogatepass")
