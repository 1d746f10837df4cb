"""Replies that were asked for several answers, each within <answer> tags.

A task never sees such a reply. It gets each answer as if that were a whole reply.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from math import isclose

from vtc.errors import Incomplete, InputError
from vtc.tasks.interface import Instance, Submission, Task, Verdict
from vtc.thinking import final_reply

_TAG = re.compile(r"<(/)?answer(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def check_takes_several(task: Task, name: str) -> None:
    """Refuses a task whose replies cannot hold several answers."""
    if task.uses_tools:
        raise InputError(
            f"An attempt at {name} uses tools, so it cannot give several answers in one reply. Use "
            "a method without answers:, or another task."
        )


def answers_in(reply: Submission) -> list[Submission]:
    """Returns a reply's whole answers, up to the number that it was asked for."""
    if reply.answers == 1:
        return [reply]
    text, start, found = final_reply(reply.output) or "", None, []
    for tag in _TAG.finditer(text):
        if tag[1] and start is not None:
            found.append(Submission(text[start : tag.start()].strip()))
        start = None if tag[1] else tag.end()
    return found[: reply.answers]


def score_replies(task: Task, instance: Instance, replies: Sequence[Submission]) -> list[Verdict]:
    """Gives each reply one verdict, however many answers it has."""
    answers = list(map(answers_in, replies))
    waiting, verdicts = chain.from_iterable(answers), []
    while batch := list(islice(waiting, task.batch_size)):
        found = task.score(instance, batch)
        if len(found) != len(batch) or not all(isinstance(each, Verdict) for each in found):
            raise Incomplete("A task's scorer must give a Verdict for each answer.")
        verdicts += found
    rest = iter(verdicts)
    return [
        next(rest) if reply.answers == 1 else _joined(reply, list(islice(rest, len(own))))
        for reply, own in zip(replies, answers, strict=True)
    ]


def weights_of(verdicts: Iterable[Verdict]) -> dict[str, float]:
    """Returns the weight of each outcome in some verdicts on one instance, which must agree."""
    weights: dict[str, float] = {}
    for found in (each.outcomes for each in verdicts):
        for name in found:
            weight = found[name] if isinstance(found, dict) else 1.0
            if not isclose(weight, earlier := weights.get(name, weight)):
                raise Incomplete(
                    f"the outcome {name!r:.80} has the weight {earlier} in one answer and {weight} "
                    "in another. Give it one weight throughout its instance."
                )
            weights[name] = min(weight, earlier)
    return weights


def _joined(reply: Submission, verdicts: list[Verdict]) -> Verdict:
    """Returns the union of some answers' outcomes, and their mean quality over those asked for."""
    if not verdicts:
        is_thinking = final_reply(reply.output) is None
        return Verdict("unfinished_thinking" if is_thinking else "no_answer_tags", 0.0, [], {})
    weights = weights_of(verdicts)
    units: dict[str, set[str]] = {}
    for each in verdicts:
        for unit, names in each.units.items():
            units.setdefault(unit, set()).update(names)
    has_weights = any(isinstance(each.outcomes, dict) for each in verdicts)
    return Verdict(
        "ok" if any(each.status == "ok" for each in verdicts) else verdicts[0].status,
        sum(each.quality for each in verdicts) / reply.answers,
        dict(sorted(weights.items())) if has_weights else sorted(weights),
        {unit: sorted(names) for unit, names in units.items()},
    )
