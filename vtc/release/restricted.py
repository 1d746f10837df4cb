"""Keeps a licensed edition's content out of a release, and its numbers as they are."""

from collections import defaultdict
from collections.abc import Iterable

from vtc.analysis.pool import OUTCOMES
from vtc.console import notice
from vtc.fingerprint import fingerprint
from vtc.records.draws import REPLY_FIELDS, ScoredDraw
from vtc.records.editions import Edition, find_edition
from vtc.tasks.registry import installed_tasks

Keys = list[str] | dict[str, float]


def without_restricted_content(
    placed: list[tuple[str, ScoredDraw]],
) -> list[tuple[str, ScoredDraw]]:
    tasks = installed_tasks()
    # A score without a reply or an instance's fingerprint was not made from an edition here.
    used = {
        score.task_edition
        for _, score in placed
        if score.task in tasks and (score.output is not None or score.instance_fingerprint)
    }
    concealers = {}
    for names in sorted(used):
        if (edition := find_edition(*names)).is_restricted:
            notice(f"The {names[1]} edition of {names[0]} is restricted: only scores are released.")
            concealers[names] = _Concealer(
                edition, (s for _, s in placed if s.task_edition == names)
            )
    return [
        (place, concealers[s.task_edition].conceal(s) if s.task_edition in concealers else s)
        for place, s in placed
    ]


class _Concealer:
    """Replies may quote a case, and outcomes are part of its target.

    A hash of either could be looked up, and so could an instance's fingerprint be guessed at. So
    outcomes get numbers, in an order that takes the instance's whole content to work out.
    """

    def __init__(self, edition: Edition, scores: Iterable[ScoredDraw]) -> None:
        found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for score in scores:
            for unit, keys in (score.units | {OUTCOMES: score.outcomes}).items():
                found[score.instance, unit].update(keys)
        self._numbers = {}
        orders = []
        for (name, unit), names in found.items():
            secret = fingerprint(["order", edition.select([name])[0].data, unit])
            shuffled = sorted((fingerprint([secret, key]), key) for key in names)
            orders += [digest for digest, _ in shuffled]
            self._numbers[name, unit] = {key: n for n, (_, key) in enumerate(shuffled, 1)}
        # Two releases' numbers mean different things, and must not be matched.
        self._numbering = f"numbering {fingerprint(sorted(orders))}"

    def conceal(self, score: ScoredDraw) -> ScoredDraw:
        known = {name: getattr(score, name) for name in ScoredDraw.model_fields}
        hidden = dict.fromkeys([*REPLY_FIELDS, "instance_fingerprint"]) | {
            "outcomes": self._numbered(score, OUTCOMES, score.outcomes),
            "units": {
                unit: self._numbered(score, unit, keys) for unit, keys in score.units.items()
            },
            "toolchain": (score.toolchain or {}) | {"outcomes": self._numbering},
        }
        return ScoredDraw(**(known | hidden))

    def _numbered(self, score: ScoredDraw, unit: str, keys: Keys) -> Keys:
        numbers = self._numbers[score.instance, unit]
        ordered = sorted(keys, key=numbers.__getitem__)
        if isinstance(keys, dict):
            return {str(numbers[key]): keys[key] for key in ordered}
        return [str(numbers[key]) for key in ordered]
