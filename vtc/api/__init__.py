"""The commands as functions. Each takes the same `key=value` settings as its command.

Bad input raises `vtc.errors.InputError`; every failure that is explained is a `VtcError`.
"""

from vtc.api._analysis import compare, coverage, mix, reproduce
from vtc.api._artifact import archive, doctor, release, verify
from vtc.api._stages import generate, prepare, score
from vtc.report.formats import render
from vtc.report.table import Table

__all__ = [
    "Table",
    "archive",
    "compare",
    "coverage",
    "doctor",
    "generate",
    "mix",
    "prepare",
    "release",
    "render",
    "reproduce",
    "score",
    "verify",
]
