"""Scores replies that a user's program holds, by the same steps and checks as a file of draws."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from vtc.errors import Incomplete
from vtc.executor import Executor
from vtc.records.draws import Draw
from vtc.scoring.health import describe_refusals
from vtc.scoring.pending import open_pending_draws
from vtc.scoring.scorer import EditionScorer


class ScoredReply(dict[str, Any]):
    """Holds a verdict as a row that `vtc.coverage` reads. Its fields are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"This verdict has no {name!r}. It has {', '.join(self)}.")
        return self[name]


def score_in_memory(
    shared: EditionScorer, draws: Iterable[tuple[str, Draw]], executor: Executor, *, units: bool
) -> list[ScoredReply]:
    """Returns a verdict for each draw, or raises. Several threads may share one scorer."""
    scorer = copy(shared)
    scorer.refusals, scorer.wants_units = {}, units
    with open_pending_draws() as pending:
        for place, draw in draws:
            scorer.admit(draw, place)
            pending.add(draw)
        scorer.score(pending, executor)
        if refusals := [(scorer.edition.task, *pair) for pair in scorer.refusals.items()]:
            raise Incomplete(describe_refusals(refusals))
        rows = []
        for _, draw, verdict in pending.scored():
            assert verdict
            row = ScoredReply(task=draw.task, edition=draw.edition, instance=draw.instance)
            row |= {name: value for name, value in verdict._asdict().items() if value is not None}
            row["toolchain"] = dict(scorer.toolchain)
            if not units:
                del row["units"]
            # The groups of two calls have unrelated names. Numbers make it an error to pool them.
            if scorer.groups_outcomes:
                row["draw"] = draw.draw
            rows.append(row)
    shared.credited.update(row["instance"] for row in rows if row["outcomes"])
    return rows
