"""Keeps a licensed edition's content out of a release, and its numbers as they are."""

from collections import defaultdict

from vtc.console import notice
from vtc.records.draws import REPLY_FIELDS, ScoredDraw
from vtc.records.editions import find_edition
from vtc.tasks.registry import installed_tasks


def without_restricted_content(
    placed: list[tuple[str, ScoredDraw]],
) -> list[tuple[str, ScoredDraw]]:
    tasks, concealer = installed_tasks(), _Concealer()
    # A score without an instance's fingerprint was not made from an edition here.
    used = {
        score.task_edition
        for _, score in placed
        if score.task in tasks and (score.output is not None or score.instance_fingerprint)
    }
    restricted = {names for names in used if find_edition(*names).is_restricted}
    for task, name in sorted(restricted):
        notice(f"The {name} edition of {task} is restricted: only its scores are released.")
    return [
        (place, concealer.conceal(s) if s.task_edition in restricted else s) for place, s in placed
    ]


class _Concealer:
    """Replies may quote a case, and outcomes are part of its target. Hashes could be looked up."""

    def __init__(self) -> None:
        self._numbers: defaultdict[object, dict[str, str]] = defaultdict(dict)

    def conceal(self, score: ScoredDraw) -> ScoredDraw:
        known = {name: getattr(score, name) for name in ScoredDraw.model_fields}
        units = {name: self._numbered(score, name, keys) for name, keys in score.units.items()}
        hidden = {"outcomes": self._numbered(score, "outcomes", score.outcomes), "units": units}
        return ScoredDraw(**(known | dict.fromkeys(REPLY_FIELDS) | hidden))

    def _numbered(
        self, score: ScoredDraw, unit: str, keys: list[str] | dict[str, float]
    ) -> list[str] | dict[str, float]:
        numbers = self._numbers[score.task, score.edition, score.instance, unit]
        renamed = [numbers.setdefault(key, str(len(numbers) + 1)) for key in keys]
        return dict(zip(renamed, keys.values(), strict=True)) if isinstance(keys, dict) else renamed
