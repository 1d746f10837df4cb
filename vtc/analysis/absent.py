"""Signs that someone's own file leaves out failed draws, which would flatter its model."""

from collections.abc import Collection, Sequence

from vtc.analysis.runs import ScoredRun
from vtc.records.blocks import Score
from vtc.records.draws import COUNTED_AS_EMPTY, LEAST_WITH_THE_SAME_SEEDS
from vtc.utils.console import notice, some


def account_for_absent_draws(runs: Sequence[ScoredRun], *, count_as_empty: bool) -> None:
    numbered = not _are_ids([p.independent_numbers for run in runs for p in run.pools.values()])
    for run in runs:
        if numbered and (gaps := _gaps(run)):
            named = some(f"{number} of instance {name!r}" for name, number in gaps)
            if count_as_empty:
                notice(f"Counted as failed attempts of {run.configuration}: absent draw {named}")
                for name, number in gaps:
                    run.pools[name].add([_empty(run, name, number)])
            else:
                notice(
                    f"{run.configuration} has no draw {named}. If those failed, its coverage is "
                    "too high: add errors=empty"
                )
        most = max(pool.draws for pool in run.pools.values())
        if short := [f"{name!r} has {p.draws}" for name, p in run.pools.items() if p.draws < most]:
            notice(f"{run.configuration}: instances with fewer than {most} draws: {some(short)}")


def _are_ids(groups: Collection[set[int]]) -> bool:
    return len(groups) > 1 and len(set().union(*groups)) == sum(map(len, groups))


def _gaps(run: ScoredRun) -> list[tuple[str, int]]:
    """None where the numbers are seeds or ids, and count nothing."""
    numbers = {name: pool.independent_numbers for name, pool in run.pools.items()}
    every = set().union(*numbers.values())
    if not every:
        return []
    first = min(every)
    agree = len(numbers) >= LEAST_WITH_THE_SAME_SEEDS and all(n == every for n in numbers.values())
    if agree or max(every) - first >= 2 * len(every) or _are_ids(numbers.values()):
        return []
    return [
        (name, number)
        for name, found in numbers.items()
        if max(found) - first >= len(found)
        for number in range(first, max(found))
        if number not in found
    ]


def _empty(run: ScoredRun, instance: str, number: int) -> Score:
    return Score(
        task=run.configuration.task,
        model=run.configuration.model,
        instance=instance,
        draw=number,
        status=COUNTED_AS_EMPTY,
        quality=0.0,
        outcomes=[],
    )
