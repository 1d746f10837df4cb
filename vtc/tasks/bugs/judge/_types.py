"""Defines what the judge takes and returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from vtc.errors import Unavailable

MIB = 1 << 20
MAX_SECONDS = 6.0
DEFAULT_MEMORY_BYTES = 256 * MIB
DEFAULT_OUTPUT_BYTES = 64 * MIB


class Unjudgeable(Unavailable):
    """This one program cannot be judged faithfully here. The judge itself remains usable.

    It is an exception and not a status, so that it cannot be counted as a bug by mistake.
    """


class NeedsAnotherProcessor(Unjudgeable):
    """The cause is this machine, so the same judge may well run the program elsewhere."""


@dataclass(frozen=True)
class Limits:
    """Limits a run. `seconds` bounds CPU time, and the wall time that an idle machine needs."""

    seconds: float
    memory_bytes: int
    output_bytes: int = DEFAULT_OUTPUT_BYTES

    def __post_init__(self) -> None:
        sizes = (self.memory_bytes, self.output_bytes)
        if not (0 < self.seconds <= 86400 and all(0 < size < 1 << 62 for size in sizes)):
            raise ValueError(f"limits must be positive and finite: {self}")

    @classmethod
    def for_problem(cls, time_limit: float | None, memory_bytes: int | None) -> Self:
        """Returns the limits of a problem.

        Appendix C.4 gives min(t + 1, 6) seconds. None or 0 stands for a limit that is not stated.
        """
        seconds = min(time_limit + 1.0, MAX_SECONDS) if time_limit else MAX_SECONDS
        return cls(seconds, memory_bytes or DEFAULT_MEMORY_BYTES)


@dataclass(frozen=True)
class Program:
    """Holds a source that compiles. Any judge can run it, and builds it again if need be."""

    source: str = field(repr=False)
    digest: str


@dataclass(frozen=True)
class CompileFailure:
    """Says that plain g++ rejects a source as C++17 and as C++20, with the first one's message."""

    message: str


class Status(StrEnum):
    OK = "ok"
    CRASHED = "crashed"  # a signal or a non-zero exit, which is also how memory runs out
    TIME_LIMIT = "time_limit"
    OUTPUT_LIMIT = "output_limit"


@dataclass(frozen=True)
class Run:
    """Holds a run's result. A failed run has no `output`, since how far it got need not repeat."""

    status: Status
    output: bytes = b""

    @property
    def ok(self) -> bool:
        return self.status is Status.OK
