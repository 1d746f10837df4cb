"""Keeps a licensed edition's content out of a release, and its numbers as they are.

Replies may quote a case, and outcomes are part of its target. A hash of either could be looked up,
and an instance's fingerprint guessed at. So outcomes become numbers in a shuffled order.
"""

from collections.abc import Iterable

import polars as pl
from msgspec.structs import replace

from vtc.analysis.runs import ScoredRun
from vtc.records.draws import CONCEALED, DEFAULT_EDITION, OUTCOMES, REPLY_FIELDS, ScoredDraw
from vtc.records.editions import is_prepared
from vtc.settings.compose import task_settings
from vtc.tasks.registry import is_restricted
from vtc.utils.console import notice
from vtc.utils.fingerprint import fingerprint

Keys = list[str] | dict[str, float]
_HIDDEN = dict.fromkeys([*REPLY_FIELDS, "instance_fingerprint"])


class Concealer:
    """Hides the content of one restricted edition."""

    def __init__(self, runs: Iterable[ScoredRun]) -> None:
        columns = ("instance", "unit", "outcome", "chain", "draw")
        rows = pl.concat(run.outcomes.select(columns) for run in runs).drop_nulls("outcome")
        self._numbers: dict[tuple[str, ...], dict[str, int]] = {}  # by instance and granularity
        for place, found in rows.group_by("instance", "unit"):
            # The order depends on all of an instance's hidden keys, and on nothing else.
            secret = fingerprint([place, names := sorted(found["outcome"].unique())])
            shuffled = sorted((fingerprint([secret, name]), name) for name in names)
            self._numbers[place] = {name: n for n, (_, name) in enumerate(shuffled, 1)}
        # Two releases' numbers mean different things, and must not be matched.
        shown = ((i, u, self._numbers[i, u][o], c or 0, d) for i, u, o, c, d in rows.iter_rows())
        self._mark = {"outcomes": f"{CONCEALED}{fingerprint(sorted(shown))}"}

    def conceal(self, score: ScoredDraw) -> ScoredDraw:
        numbered = {
            unit: _numbered(keys, self._numbers.get((score.instance, unit), {}))
            for unit, keys in (score.units | {OUTCOMES: score.outcomes}).items()
        }
        return replace(
            score,
            outcomes=numbered.pop(OUTCOMES),
            units=numbered,
            toolchain=(score.toolchain or {}) | self._mark,
            extra={},
            **_HIDDEN,
        )


def concealers_of(runs: Iterable[ScoredRun]) -> dict[tuple[str, str], Concealer]:
    """Returns one for each restricted edition, by its task and its name."""
    editions: dict[tuple[str, str], list[ScoredRun]] = {}
    for run in runs:
        task, edition = run.configuration[:2]
        editions.setdefault((task, edition or DEFAULT_EDITION), []).append(run)
    found = {key: Concealer(members) for key, members in editions.items() if is_restricted(*key)}
    for task, edition in found:
        notice(f"The {edition} edition of {task} is restricted: only scores are released.")
    return found


def may_be_concealed(score: ScoredDraw) -> bool:
    """Tells whether a score lacks its reply because its edition is restricted.

    Of another package's task, a machine may have only the mark of concealing to go by.
    """
    task, edition = score.task_edition
    is_unknown = task_settings(task).definition is None and not is_prepared(task, edition)
    is_marked = (score.toolchain or {}).get("outcomes", "").startswith(CONCEALED)
    return (is_unknown and is_marked) or is_restricted(task, edition)


def _numbered(keys: Keys, numbers: dict[str, int]) -> Keys:
    # The table spells half of a surrogate pair as its escape.
    ordered = sorted((numbers[key.encode(errors="backslashreplace").decode()], key) for key in keys)
    if isinstance(keys, dict):
        return {str(number): keys[key] for number, key in ordered}
    return [str(number) for number, _ in ordered]
