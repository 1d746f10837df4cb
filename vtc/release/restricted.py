"""Keeps a licensed edition's content out of a release, and its numbers as they are.

Replies may quote a case, and outcomes are part of its target. A hash of either could be looked up,
and an instance's fingerprint guessed at. So outcomes become numbers in a shuffled order.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from vtc.records.draws import OUTCOMES, REPLY_FIELDS, ScoredDraw
from vtc.tasks.registry import is_restricted
from vtc.utils.console import notice
from vtc.utils.fingerprint import fingerprint

Keys = list[str] | dict[str, float]
Numbers = dict[tuple[str, str], dict[str, int]]  # by instance and granularity


def without_restricted_content(
    placed: list[tuple[str, ScoredDraw]],
) -> list[tuple[str, ScoredDraw]]:
    concealed: dict[str, ScoredDraw] = {}
    for task, edition in sorted({score.task_edition for _, score in placed}):
        if is_restricted(task, edition):
            notice(f"The {edition} edition of {task} is restricted: only scores are released.")
            members = {place: s for place, s in placed if s.task_edition == (task, edition)}
            concealed.update(zip(members, _conceal(list(members.values())), strict=True))
    return [(place, concealed.get(place, score)) for place, score in placed]


def _conceal(scores: Sequence[ScoredDraw]) -> list[ScoredDraw]:
    numbers = _shuffled_numbers(scores)
    concealed = []
    for score in scores:
        hidden = dict.fromkeys([*REPLY_FIELDS, "instance_fingerprint"]) | {
            "outcomes": _numbered(score.outcomes, numbers[score.instance, OUTCOMES]),
            "units": {
                u: _numbered(keys, numbers[score.instance, u]) for u, keys in score.units.items()
            },
        }
        concealed.append(replace(score, extra={}, **hidden))
    # Two releases' numbers mean different things, and must not be matched.
    numbering = fingerprint([(score.key, score.outcomes) for score in concealed])
    for score in concealed:
        score.toolchain = (score.toolchain or {}) | {"outcomes": f"numbering {numbering}"}
    return concealed


def _shuffled_numbers(scores: Sequence[ScoredDraw]) -> Numbers:
    """The order depends on all of an instance's hidden keys, and on nothing else."""
    found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for score in scores:
        for unit, keys in (score.units | {OUTCOMES: score.outcomes}).items():
            found[score.instance, unit].update(keys)
    numbers: Numbers = {}
    for place, names in found.items():
        secret = fingerprint([place, sorted(names)])
        shuffled = sorted((fingerprint([secret, name]), name) for name in names)
        numbers[place] = {name: n for n, (_, name) in enumerate(shuffled, 1)}
    return numbers


def _numbered(keys: Keys, numbers: dict[str, int]) -> Keys:
    ordered = sorted(keys, key=numbers.__getitem__)
    if isinstance(keys, dict):
        return {str(numbers[key]): keys[key] for key in ordered}
    return [str(numbers[key]) for key in ordered]
