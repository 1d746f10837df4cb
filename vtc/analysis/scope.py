"""Says which instances a result rests on, and names pilots, exclusions and failed self-tests."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from vtc.analysis.runs import ScoredRun, describe_size, rivals_among
from vtc.records.draws import PASS, SCORER_FAILURE_PREFIX, Configuration
from vtc.utils.console import counted


def describe_scope(runs: Iterable[ScoredRun], *, pilots: bool = True) -> list[str]:
    """Returns a heading's lines about the instances that some runs lack, and about pass@k."""
    runs = list(runs)
    excluded = (
        (run.configuration.task, name)
        for run in runs
        if run.provenance.excluded
        for name in run.provenance.excluded.difference(run.instances)
    )
    found = {name for run in runs for name in run.found().outcome.unique().head(2)}
    passing = ["All passing answers are one outcome, so VTC@k is pass@k"] if found == {PASS} else []
    left_out = dict.fromkeys(line for run in runs for line in run.provenance.left_out)
    uneven = [
        f"A draw of {rivals[0].configuration.task} has {' or '.join(map(str, counts))} answers, so "
        "equal k is not equal cost"
        for rivals in rivals_among(runs)
        if len(counts := sorted({run.answers for run in rivals})) > 1
    ]
    return [
        *(_describe_pilots(runs) if pilots else ()),
        *left_out,
        *dict.fromkeys(uneven),
        *describe_exclusions(excluded),
        *passing,
    ]


def describe_sizes(runs: Sequence[ScoredRun], subgroup: str = "") -> list[str]:
    """Returns a heading's line for each task and arm, with its instances and its draws."""
    groups = rivals_among(runs)
    firsts = [each[0].configuration for each in groups]
    return [
        f"{describe_group(first, firsts)}{subgroup}: {describe_size(members)}"
        for first, members in zip(firsts, groups, strict=True)
    ]


def describe_group(group: Configuration, groups: Iterable[Configuration]) -> str:
    """Names a configuration's task, with its edition and its arm where they tell groups apart."""
    editions = {each.edition for each in groups if each.task == group.task}
    details = [f"edition {group.edition}"] if len(editions) > 1 else []
    details += [f"{group.arm} arm"] if group.arm != "main" else []
    return f"{group.task} ({', '.join(details)})" if details else group.task


def describe_exclusions(instances: Iterable[tuple[str, str]]) -> list[str]:
    """Returns a line for each task. An instance is given as its task and its name."""
    return [f"Left out of {task}: {names}" for task, names in _listed(instances)]


def describe_faults(runs: Iterable[ScoredRun]) -> list[str]:
    """Returns the notes that go under a result if a scorer or a self-test failed on its draws."""
    runs = list(runs)
    failures = (
        f"The scorer failed on {counted(count, 'draw')} of {run.configuration}, scored as 0"
        for run in runs
        if (count := _scorer_failures(run))
    )
    self_tests = (
        (run.configuration.task, instance, failure)
        for run in runs
        if run.draws["failed_self_test"].null_count() < len(run.draws)
        for instance, failure in run.draws["instance", "failed_self_test"].drop_nulls().rows()
    )
    return [*failures, *describe_self_tests(self_tests)]


def describe_self_tests(failures: Iterable[tuple[str, str, str]]) -> list[str]:
    """Returns a line for each kind of failure. Each is given after its task and its instance."""
    by_kind = ((f"These instances of {t} are counted although {how}", i) for t, i, how in failures)
    return [f"{kind}: {names}" for kind, names in _listed(by_kind)]


def _scorer_failures(run: ScoredRun) -> int:
    return sum(n for each, n in run.statuses.items() if f"{each}".startswith(SCORER_FAILURE_PREFIX))


def _listed(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    groups = groupby(sorted(set(pairs)), itemgetter(0))
    return [(key, ", ".join(name for _, name in members)) for key, members in groups]


def _describe_pilots(runs: list[ScoredRun]) -> list[str]:
    """Names a pilot by its task or its arm if all runs there are alike, and otherwise in full."""
    groups = {run.configuration[:3]: run.configuration for run in runs}.values()
    sizes: defaultdict[object, set[int | None]] = defaultdict(set)
    for run in runs:
        for key in (run.configuration[:1], run.configuration[:3]):
            sizes[key].add(len(run.names) if run.is_pilot else None)

    def name(pilot: Configuration) -> str:
        if len(sizes[pilot[:1]]) == 1:
            return pilot.task
        return describe_group(pilot, groups) if len(sizes[pilot[:3]]) == 1 else str(pilot)

    lines = (
        f"This is a pilot of {name(run.configuration)}, "
        f"on {len(run.names)} of its {run.provenance.pilot_of} instances"
        for run in runs
        if run.is_pilot
    )
    return list(dict.fromkeys(lines))
