"""The tasks and the metric for Inspect AI's own commands, which load this entry point."""

from vtc.evals._metric import vtc_at
from vtc.evals._tasks import inspect_task, register_tasks

register_tasks()

__all__ = ["inspect_task", "vtc_at"]
