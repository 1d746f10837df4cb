"""Compiles and runs strangers' C++ programs in confinement. See docs/judge.md."""

from vtc.tasks.bugs.judge._compare import same_output
from vtc.tasks.bugs.judge._judge import Judge
from vtc.tasks.bugs.judge._toolchain import toolchain
from vtc.tasks.bugs.judge._types import (
    CompileFailure,
    Limits,
    NeedsAnotherProcessor,
    Program,
    Run,
    Status,
    Unjudgeable,
)

__all__ = [
    "CompileFailure",
    "Judge",
    "Limits",
    "NeedsAnotherProcessor",
    "Program",
    "Run",
    "Status",
    "Unjudgeable",
    "same_output",
    "toolchain",
]
