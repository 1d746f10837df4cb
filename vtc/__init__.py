"""Measures Validated Task Coverage, which is how many distinct valid outcomes k attempts give.

    import vtc
    table = vtc.coverage("draws.csv", k=[1, 5, 20])

The other commands are functions of `vtc.api`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vtc.api import Table, compare, coverage, coverage_rewards, load_task, mix, rank, trl_reward

__all__ = [
    "Table",
    "compare",
    "coverage",
    "coverage_rewards",
    "load_task",
    "mix",
    "rank",
    "trl_reward",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'vtc' has no attribute {name!r}")
    return getattr(import_module("vtc.api"), name)


def __dir__() -> list[str]:
    return __all__
