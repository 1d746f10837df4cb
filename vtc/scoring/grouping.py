"""Groups the outcomes that a task's function `same` takes to be equal.

Each configuration is grouped alone, so that its number never depends on the others.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, cast

from vtc.errors import Incomplete
from vtc.executor import Executor, isolated
from vtc.records.draws import Verdict
from vtc.scoring.batch import explaining_errors
from vtc.scoring.pending import PendingDraws, Target
from vtc.settings.schema import TaskSettings
from vtc.tasks.answers import weights_of
from vtc.tasks.one_file.task import FileTask
from vtc.tasks.registry import load_task
from vtc.utils.console import tracked

UNGROUPED = "ungrouped"  # the unit that keeps a draw's outcomes as the task named them

Groups = dict[str, str]  # each outcome's group, which is named after its first member


class _Job(NamedTuple):
    target: Target
    outcomes: list[list[str]]  # of each configuration, in the order in which they are grouped

    @property
    def size(self) -> int:
        return sum(map(len, self.outcomes))


def group_outcomes(
    settings: TaskSettings, pending: PendingDraws, targets: Sequence[Target], executor: Executor
) -> dict[str, str]:
    """Gives each draw its outcomes' groups. Returns why it failed for any instances, by name."""
    refusals = {}
    largest: tuple[_Job, list[Groups]] | None = None  # it shows a memory or chance best
    done = executor.supervise(partial(_group_apart, settings), _jobs(pending, targets))
    for job, groups in tracked(done, "Grouping", len(targets), "instances"):
        if isinstance(groups, str):
            refusals[job.target.instance] = groups
            continue
        if job.size > (largest[0].size if largest else 1):
            largest = job, groups
        verdicts = pending.verdicts(job.target)
        try:
            for draws, own in zip(pending.by_configuration(job.target), groups, strict=True):
                pending.amend(_grouped({each.row: verdicts[each.digest] for each in draws}, own))
        except Incomplete as reason:
            refusals[job.target.instance] = str(reason)
    if largest and _group_apart(settings, largest[0], 1, fresh=True) != largest[1]:
        cause = (
            f"the outcomes of {largest[0].target.instance!r} got other groups in a fresh process. "
            "same() must not depend on chance, or on the calls before"
        )
        refusals |= dict.fromkeys((target.instance for target in targets), cause)
    return refusals


def _jobs(pending: PendingDraws, targets: Sequence[Target]) -> Iterator[_Job]:
    """Yields each instance's outcomes by falling frequency, and then in the order of names."""
    for target in targets:
        verdicts, outcomes = pending.verdicts(target), []
        for draws in pending.by_configuration(target):
            counts = Counter(name for each in draws for name in set(verdicts[each.digest].outcomes))
            outcomes.append(sorted(sorted(counts), key=counts.__getitem__, reverse=True))
        yield _Job(target, outcomes)


def _group_apart(
    settings: TaskSettings, job: _Job, cores: int, fresh: bool = False
) -> list[Groups] | str:
    seconds = settings.answer_seconds * (1 + job.size)
    try:
        return isolated(partial(_group_each, settings, job), seconds, fresh=fresh)
    except Incomplete as reason:
        return f"its outcomes could not be grouped: {reason}"


def _group_each(settings: TaskSettings, job: _Job) -> list[Groups]:
    task = cast(FileTask, load_task(settings))
    same = cache(partial(task.same, job.target.instance))
    with explaining_errors(task):
        return [groups_of(outcomes, same) for outcomes in job.outcomes]


def groups_of(outcomes: Sequence[str], same: Callable[[str, str], bool]) -> Groups:
    """Puts each outcome in the first group whose first member is the same, or in a new one."""
    firsts: list[str] = []
    groups = {}
    for outcome in outcomes:
        groups[outcome] = next((first for first in firsts if same(first, outcome)), outcome)
        if groups[outcome] == outcome:
            firsts.append(outcome)
    return groups


def _grouped(verdicts: dict[int, Verdict], groups: Groups) -> dict[int, Verdict]:
    """Replaces each outcome by its group, which has the weight of its first member."""
    weights = weights_of(verdicts.values())
    has_weights = any(
        isinstance(each.outcomes, dict) and each.outcomes for each in verdicts.values()
    )
    found = {}
    for row, verdict in verdicts.items():
        names = sorted({groups[each] for each in verdict.outcomes})
        found[row] = verdict._replace(
            outcomes={name: weights[name] for name in names} if has_weights else names,
            units=verdict.units | {UNGROUPED: list(verdict.outcomes)},
            grouped_as={each: groups[each] for each in verdict.outcomes} or None,
        )
    return found
