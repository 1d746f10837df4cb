"""With a row for each outcome, a draw that has none is easily left out. Its number shows it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.records.draws import LEAST_WITH_THE_SAME_SEEDS, Configuration
from vtc.records.files import Placed

POOL = (*Configuration._fields, "chain")
# By pool, instance and number.
Draws = dict[tuple[object, object, object], tuple[str, dict[str, Any]]]
Instances = dict[object, dict[float, dict[str, Any]]]


def absent_draws(path: Path, draws: Draws, *, fill_short: bool) -> Placed:
    """Errors for the draws without a row. Raises `InputError` if it cannot tell which they are."""
    pools: defaultdict[object, Instances] = defaultdict(dict)
    for (pool, instance, _), (_, fields) in draws.items():
        if "draw" in fields:
            pools[pool].setdefault(instance, {})[fields["draw"]] = fields
    if not pools or _count_through(found for each in pools.values() for found in each.values()):
        return
    # Where failed draws have rows, an instance that only ends early has fewer draws.
    lists_failures = any(not fields.get("outcomes") for _, fields in draws.values())
    for instances in pools.values():
        if not _count_through(instances.values()):
            yield from _absent(path, instances, fill_short or not lists_failures)


def _absent(path: Path, instances: Instances, fill_short: bool) -> Placed:
    every = set().union(*instances.values())
    agree = all(found.keys() == every for found in instances.values())
    if not (_is_unbroken(every) or (agree and len(instances) >= LEAST_WITH_THE_SAME_SEEDS)):
        skipped = min(number + 1 for number in every if number + 1 not in every)
        raise InputError(
            f"{path}: no instance has a draw {skipped:.0f}. Number each instance's draws 0, 1, 2 "
            "and so on, with a row for each failed draw too"
        )
    for instance, found in instances.items():
        lacking = sorted(every - found.keys())
        if lacking and lacking[0] > max(found) and not fill_short:
            continue
        labels = {k: v for k, v in next(iter(found.values())).items() if k in (*POOL, "instance")}
        for number in lacking:
            place = f"{path}, draw {number:.0f} of instance {instance!r}"
            yield place, labels | {"draw": number, "error": "it has no row"}


def _count_through(groups: Iterable[Collection[float]]) -> bool:
    """Whether one counter runs through them all, and skips nothing."""
    numbers = [number for group in groups for number in group]
    return len(set(numbers)) == len(numbers) and _is_unbroken(numbers)


def _is_unbroken(numbers: Collection[float]) -> bool:
    return max(numbers) - min(numbers) < len(numbers)
