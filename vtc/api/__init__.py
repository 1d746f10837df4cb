"""Offers each command as a function, whose settings are keywords or `key=value` text.

Bad input raises `vtc.errors.InputError`; every failure that is explained is a `VtcError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vtc.api._analysis import compare, coverage, mix, rank
    from vtc.api._artifact import archive, doctor, fetch, release, report, reproduce, verify
    from vtc.api._rewards import coverage_rewards, trl_reward
    from vtc.api._stages import generate, prepare, score
    from vtc.api._task import load_task
    from vtc.report.formats import render
    from vtc.report.table import Table

__all__ = [
    "Table",
    "archive",
    "compare",
    "coverage",
    "coverage_rewards",
    "doctor",
    "fetch",
    "generate",
    "load_task",
    "mix",
    "prepare",
    "rank",
    "release",
    "render",
    "report",
    "reproduce",
    "score",
    "trl_reward",
    "verify",
]

# A module is imported only when its turn comes, so that `coverage` does not wait for Hydra.
_MODULES = {
    "report.table": ("Table",),
    "report.formats": ("render",),
    "api._analysis": ("compare", "coverage", "mix", "rank"),
    "api._rewards": ("coverage_rewards", "trl_reward"),
    "api._task": ("load_task",),
    "api._stages": ("generate", "prepare", "score"),
    "api._artifact": ("archive", "doctor", "fetch", "release", "report", "reproduce", "verify"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"vtc.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
