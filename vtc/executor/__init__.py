"""Spreads jobs over this machine's cores, or over a Ray cluster."""

from vtc.executor._child import ChildFailed, isolated, warm_up
from vtc.executor._executor import Executor

__all__ = ["ChildFailed", "Executor", "isolated", "warm_up"]
