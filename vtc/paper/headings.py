"""Makes the lines of a heading that say which draws an exhibit rests on."""

from collections.abc import Sequence
from itertools import chain

from vtc.analysis.runs import ScoredRun, describe_size
from vtc.analysis.scope import describe_scope
from vtc.paper.study import Study
from vtc.records.draws import Variant
from vtc.settings.compose import task_settings
from vtc.utils.console import some
from vtc.utils.grouping import grouped


def task_title(task: str) -> str:
    """Returns the name that people see for a task."""
    return task_settings(task).title or task


def scope(study: Study, runs: Sequence[ScoredRun]) -> list[str]:
    """Returns the lines that name the release, models, editions and sizes behind some runs."""
    labels = sorted({run.configuration.variant for run in runs}, key=Variant.order)
    lines = [study.origin, f"Models: {', '.join(dict.fromkeys(each.model for each in labels))}"]
    for task, members in grouped(runs, lambda run: run.configuration.task).items():
        edition = members[0].configuration.edition or "(unnamed)"
        lines.append(f"{task_title(task)}: edition {edition}, {describe_size(members)}")
    if hidden := {run.configuration.method for run in study.runs if not study.shows(run)}:
        lines.append(f"Left out, unless methods= names them: {some(sorted(map(str, hidden)))}")
    return [*filter(None, lines), *describe_scope(runs)]


def main_scope(study: Study) -> list[str]:
    """Returns the `scope` of the models in the main arm."""
    return scope(study, list(chain(*study.main(baselines=False).values())))


def chained_scope(study: Study) -> list[str]:
    """Returns the `scope` of the chains and their controls."""
    return scope(study, list(chain(*study.chained().values())))
