"""Prepares one task's part of the report: its findings, ranking, curves and failures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from vtc import stats
from vtc.analysis.curves import estimates, every_budget
from vtc.analysis.ranking import Ranking
from vtc.analysis.runs import ScoredRun, describe_size
from vtc.html_report.replies import Replies
from vtc.records.draws import CUT_OFF_REASONS, OWN_LABELS, Configuration
from vtc.report.series import COLOURS, Series, look_of
from vtc.settings.compose import task_settings
from vtc.settings.options import Intervals
from vtc.settings.schema import Explanations
from vtc.utils.console import counted, printable

MAX_PAIRS = 4000  # whose differences a section holds
MAX_POINTS = 100_000  # on all of those differences, or on all of its curves
MIN_POINTS = 20  # on a curve, if it has so many
CURVES_AT_FIRST = 4


@dataclass
class Section:
    """Describes the runs of one task, edition and arm, for the page's templates."""

    id: str
    title: str
    ranking: Ranking
    at_costs: Sequence[Ranking]  # at the budgets of tokens or money that the user asked for
    order: Sequence[Series]  # of the whole report
    replies: Mapping[Configuration, Replies]

    @cached_property
    def runs(self) -> list[ScoredRun]:
        """Returns the runs in the order of the ranking's rows."""
        return [self.ranking.runs[index] for index in self.ranking.order]

    @property
    def configuration(self) -> Configuration:
        return self.runs[0].configuration

    @property
    def size(self) -> str:
        return f"{counted(len(self.runs), 'configuration')}, {describe_size(self.runs)}"

    @property
    def caps(self) -> str:
        """Says which token caps were really used, and how many replies hit them."""
        stated = {(run.provenance.settings or {}).get("max_tokens") for run in self.runs}
        if not (caps := sorted(each for each in stated if isinstance(each, int))):
            return "The draws do not record a token cap."
        text = f"Replies were capped at {' or '.join(f'{cap:,}' for cap in caps)} tokens."
        stops = sum(
            (self.replies[run.configuration].stop_reasons for run in self.runs),
            Counter[str | None](),
        )
        total = stops.total() - stops[None]
        for reasons, ending in (
            (CUT_OFF_REASONS, "ended with a reply that was cut off"),
            (["message_limit"], "used up their messages"),
        ):
            if count := sum(stops[reason] for reason in reasons):
                text += f" {count:,} of the models' {counted(total, 'draw')} {ending}."
        return text

    @property
    def about(self) -> Explanations:
        return task_settings(self.configuration.task).explanations

    @property
    def pilot(self) -> str:
        whole = max((run.provenance.pilot_of for run in self.runs if run.is_pilot), default=0)
        return f"This pilot is a random sample from {whole:,} instances." if whole else ""

    @property
    def counting(self) -> str:
        """Says what makes two outcomes distinct, and whether VTC is a count or a share."""
        if self.about.outcomes:
            return self.about.outcomes
        is_grouped = self.runs[0].provenance.toolchain.get("outcomes") == OWN_LABELS["outcomes"]
        distinct = "they are in different groups" if is_grouped else "their text differs"
        if all(run.total_weight == 1 for run in self.runs):
            kind = "a share, from 0 to 1"
        else:
            has_weights = any((run.found().weight != 1).any() for run in self.runs)
            kind = "a sum of their weights" if has_weights else "a count of them"
        return f"Two outcomes are distinct if {distinct}, and VTC is {kind}."

    @property
    def baselines(self) -> str:
        """Says what each baseline does."""
        names = [run.configuration.model for run in self.runs if run.configuration.is_baseline]
        known = self.about.baselines
        parts = [f"{n} {known[key]}" for n in names if (key := n.partition("/")[2]) in known]
        return " ".join(["A baseline uses no model, and is never ranked.", *parts]) if names else ""

    @property
    def references(self) -> int:
        """Returns how many of the best runs each other one can be compared with."""
        return max(2, MAX_PAIRS // len(self.runs))

    @cached_property
    def ks(self) -> list[int]:
        """Returns the budgets that the curves have points at."""
        curves = len(self.runs) * min(self.references, len(self.runs))
        return every_budget(self.ranking.budget, max(MIN_POINTS, MAX_POINTS // curves))

    @cached_property
    def statuses(self) -> list[str]:
        """Returns the statuses of the draws, with "ok" first and then the most frequent."""
        totals = sum((run.statuses for run in self.runs), Counter[str | None]())
        return sorted(filter(None, totals), key=lambda each: (each != "ok", -totals[each], each))

    def explain(self, status: str) -> str:
        """Says what a status means."""
        meanings = task_settings(self.configuration.task).statuses
        return meanings.get(status.partition(":")[0], "This status comes from the draws' own file.")

    def chart(self) -> dict[str, Any]:
        """Returns all that the page draws, so that it never has to compute a statistic."""
        ks = self.ks
        # The leaders at k and at one attempt come first.
        ranked = list(enumerate(self.ranking.rows))
        firsts = [[n for n, row in ranked if row[key] == 1][:1] for key in ("rank", "rank_at_1")]
        models = [n for n, row in ranked if row["rank"]]
        shown = list(dict.fromkeys(chain(*firsts, models, range(len(ranked)))))[:CURVES_AT_FIRST]
        curves = [
            {
                "name": printable(str(run.configuration.variant)),
                "shown": index in shown,
                "answers": run.answers,
            }
            | look_of(Series(run.configuration.variant, run.configuration.arm), self.order)
            | {key: [_rounded(row[key]) for row in points] for key in ("vtc", "low", "high")}
            for index, run in enumerate(self.runs)
            for points in [list(estimates([run.per_instance(ks)], [run.ceilings(ks)], Intervals()))]
        ]
        return {
            "ks": ks,
            "curves": curves,
            "sides": shown[:2],
            "pairs": self._pairs(ks),
            "palette": COLOURS,
        }

    def _pairs(self, ks: Sequence[int]) -> list[list[list[list[float | None]]]]:
        """Gives the mean, low and high of run i minus each later run, at each k."""
        values = np.stack([run.per_instance(ks) for run in self.runs], axis=1)
        ceilings, pairs = np.array([run.ceilings(ks) for run in self.runs]), []
        for index in range(min(self.references, len(self.runs) - 1)):
            gaps = (values[:, [index]] - values[:, index + 1 :]).reshape(len(values), -1)
            most = np.maximum(ceilings[index], ceilings[index + 1 :]).ravel()
            table = np.stack([gaps.mean(axis=0), *stats.difference_interval(gaps, most)]).round(4)
            pairs.append(table.reshape(3, -1, len(ks)).transpose(1, 0, 2).tolist())
        return pairs


def _rounded(value: float | None) -> float | None:
    return value and round(value, 4)
