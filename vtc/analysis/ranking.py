"""Ranks the configurations of one task, and says how sure the ranking is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

from vtc import stats
from vtc.analysis.budgets import ATTEMPTS, TOKENS, Scale
from vtc.analysis.curves import Rows, estimates, paired_estimates
from vtc.analysis.paired import MAX_SEARCHED_K, describe_noise, differ_in_answers, with_equal_tokens
from vtc.analysis.runs import ScoredRun, shared_ceilings, size_columns
from vtc.records.draws import OUTCOMES
from vtc.settings.options import Intervals
from vtc.stats import Array
from vtc.utils.console import counted, some

_GAP_COLUMNS = ("gap", "gap_low", "gap_high", "within_noise")
_ALLOWANCE = ", once the number of comparisons is allowed for"


@dataclass
class Ranking:
    """Ranks runs on the same instances at one budget. Baselines are shown, but never ranked."""

    runs: Sequence[ScoredRun]
    budget: Any  # a whole number, unless the scale is money
    unit: str = OUTCOMES
    against: int | None = None  # the run that gaps are measured from, if not the leader
    scale: Scale = ATTEMPTS

    def __post_init__(self) -> None:
        runs, scale, unit = self.runs, self.scale, self.unit
        scale.check_reached(runs, self.budget)
        self._where = scale.describe(self.budget)
        # These two have the shape (instances, runs).
        self._at_k = np.hstack([scale.coverages(run, [self.budget], unit) for run in runs])
        self._at_1 = np.hstack([run.per_instance([1], unit) for run in runs])
        self._means_at_1, self._means_at_k = map(stats.column_means, (self._at_1, self._at_k))
        self._ceilings = np.hstack([scale.ceilings(run, [self.budget], unit) for run in runs])
        self._models = [n for n, run in enumerate(runs) if not run.configuration.is_baseline]
        self._model_runs = [runs[index] for index in self._models]
        self.order: list[int] = stats.rank_order(self._means_at_k).tolist()  # best first

    @cached_property
    def rows(self) -> Rows:
        """Returns a row for each run, best first."""
        found = list(estimates([self._at_k], [self._ceilings], Intervals()))
        gaps = self._gaps if self.against is None else self._gaps_against
        ranks, early = self._ranks(self._means_at_k), self._ranks(self._means_at_1)
        return [
            self.scale.row(self.runs[index], self.budget)
            | {"rank": ranks.get(index), **found[index], **gaps[index]}
            | {"rank_at_1": early.get(index), **size_columns([self.runs[index]])}
            for index in self.order
        ]

    def findings(self) -> list[str]:
        """Says who leads, how sure that is, and whether one attempt has another leader."""
        if not self._models:
            return [f"At {self._where}, {self._value_of(self.order[0])}."]
        if not self._at_k[:, self._models].any():
            attempts = f"in {counted(self.budget, 'attempt')}"
            within = f"at {self._where}" if self.scale.prices else attempts
            sentences = [f"No model found a valid outcome {within}."]
        elif len(self._models) == 1:
            sentences = [f"At {self._where}, {self._value_of(self._models[0])}."]
        else:
            lead = [self._describe_lead(), *self._describe_change()]
            sentences = self._with_equal_tokens(lead, lambda other: [other._describe_lead()])
        if (best := self.order[0]) not in self._models and self._gaps[best]["gap"] < 0:
            sentences.append(f"But {self._value_of(best)}, and it uses no model at all.")
        return sentences

    @property
    def has_sure_leader(self) -> bool:
        """Tells whether one of several models is ahead of all the others beyond noise."""
        is_alone = sum(bool(gap["within_noise"]) for gap in self._gaps) == 1
        return is_alone and len(self._models) > 1 and self._is_fair

    @property
    def _is_fair(self) -> bool:
        """Tells whether the budget buys each model as many answers as the others."""
        return bool(self.scale.prices) or not differ_in_answers(self._model_runs)

    def describe_leader(self) -> str:
        """Returns a clause that says who has the highest VTC, and whether that is beyond noise."""
        if not self._at_k[:, self._models].any():
            return "no model finds a valid outcome"
        if not self._is_fair:
            return "the draws have different numbers of answers, so compare them at equal tokens"
        best = self._best(self._means_at_k)
        if len(self._models) == 1:
            return f"{self._value_of(best)} at {self._where}"
        if self.has_sure_leader:
            return f"{self._name(best)} leads beyond noise at {self._where}"
        return f"no configuration leads beyond noise at {self._where}"

    def describe_gaps(self) -> list[str]:
        """Says which configurations are ahead of the one in `against`, and which are behind."""
        if self.against is None or len(self.runs) == 1:
            return []
        name = self._name(self.against)
        if len(self._at_k) < stats.MIN_INSTANCES:
            return [
                f"With fewer than {stats.MIN_INSTANCES} instances, no gap to {name} can be told "
                "from noise."
            ]
        found: dict[str, list[str]] = {}
        for index in (each for each in self.order if each in self._models and each != self.against):
            gap = self._gaps_against[index]
            side = "Ahead of" if gap["gap"] < 0 else "Behind"
            verdict = (
                f"Within noise of {name}" if gap["within_noise"] else f"{side} {name} beyond noise"
            )
            found.setdefault(verdict, []).append(self._name(index))
        allowance = _allowance(gap for gap in self._gaps_against if gap["within_noise"])
        sentences = [
            f"{verdict} at {self._where}{allowance if verdict.startswith('Within') else ''}: "
            f"{some(names)}."
            for verdict, names in found.items()
        ]
        return self._with_equal_tokens(sentences, Ranking.describe_gaps)

    def _with_equal_tokens(
        self, sentences: list[str], describe: Callable[["Ranking"], list[str]]
    ) -> list[str]:
        if self.scale.prices:
            return sentences
        against = self._models.index(self.against) if self.against in self._models else None

        def at_tokens(tokens: int) -> list[str]:
            return describe(Ranking(self._model_runs, tokens, self.unit, against, TOKENS))

        return with_equal_tokens(sentences, self._model_runs, self.budget, at_tokens)

    def regret(self) -> list[str]:
        """Says what choosing by one-draw quality would have cost, beside two reference points."""
        qualities = [run.qualities for run in self._model_runs]
        vtc = self._means_at_k[self._models]
        is_even = self._is_fair and not self.scale.prices
        if len(vtc) < 2 or not (vtc.any() and all(qualities) and is_even):
            return []
        quality = np.array([stats.mean(each or []) for each in qualities])
        chosen = np.flatnonzero(stats.difference(quality, quality.max()) == 0)
        if not (loss := float(stats.difference(vtc.max(), vtc[chosen].mean()))):
            return []  # quality picks the leader
        picked = some((self._name(self._models[index]) for index in chosen), 2)
        sentences = [
            f"Choosing by one-draw quality picks {'one of ' if len(chosen) > 1 else ''}{picked}, "
            f"which costs {loss:.3f}, or {loss / vtc.max():.1%} of the best VTC@{self.budget}. A "
            f"perfect choice costs 0, and a random one {float(stats.random_regret(vtc)):.1%}."
        ]
        if len(vtc) > stats.TOP and not stats.is_top_tied(quality, vtc):
            sentences.append(
                f"The {stats.TOP} with the best quality fall short of the best by "
                f"{float(stats.top_regret(quality, vtc)):.1%} on average, and include "
                f"{float(stats.top_agreement(quality, vtc)):.0f} of the best {stats.TOP}. A "
                f"perfect choice of {stats.TOP} would fall short by "
                f"{float(stats.top_regret(vtc, vtc)):.1%}."
            )
        return sentences

    @cached_property
    def _gaps(self) -> list[dict[str, Any]]:
        """Returns each run's gap to the leader."""
        if not self._models:
            return [dict.fromkeys(_GAP_COLUMNS)] * len(self.runs)
        return self._gaps_to(self._best(self._means_at_k), self._alpha)

    @cached_property
    def _gaps_against(self) -> list[dict[str, Any]]:
        """Returns the gaps to a run chosen beforehand, so only the comparisons with it count."""
        others = len(set(self._models) - {self.against})
        return self._gaps_to(self.against or 0, stats.ALPHA / max(1, others))

    def _gaps_to(self, reference: int, alpha: float) -> list[dict[str, Any]]:
        behind = stats.difference(self._at_k[:, [reference]], self._at_k)
        ceilings = np.maximum(self._ceilings, self._ceilings[reference])
        plain = paired_estimates(behind, ceilings, "gap")
        plain[reference] |= {"low": None, "high": None}  # its gap to itself is not an estimate
        signs = stats.signs_beyond_noise(behind, ceilings, alpha)
        unsure = {index: not signs[index] for index in self._models}
        return [
            dict(zip(_GAP_COLUMNS, (*estimate.values(), unsure.get(index)), strict=True))
            for index, estimate in enumerate(plain)
        ]

    @property
    def _alpha(self) -> float:
        """Returns Bonferroni's level for every pair, since the leader is picked after looking."""
        return stats.ALPHA / max(1, comb(len(self._models), 2))

    def _describe_lead(self) -> str:
        leader, second, *_ = (index for index in self.order if index in self._models)
        vtc, name = self._means_at_k[leader], self._name(leader)
        close = [i for i in self.order if self._gaps[i]["within_noise"] and i != leader]
        if not close:
            gap = self._gaps[second]
            return (
                f"At {self._where}, {name} leads beyond noise, with a VTC of {vtc:.3f}. "
                f"It is {gap['gap']:.3f} ahead of {self._name(second)} (95% "
                f"interval {gap['gap_low']:.3f} to {gap['gap_high']:.3f})."
            )
        differences = self._at_k[:, leader] - self._at_k[:, close[0]]
        ceiling = self._ceilings[[leader, close[0]]].max()
        if level := [index for index in close if not self._gaps[index]["gap"]]:
            names = some(map(self._name, [leader, *level]), 3)
            return f"At {self._where}, the highest VTC, {vtc:.3f}, is shared by {names}."
        if len(differences) < stats.MIN_INSTANCES:
            return (
                f"At {self._where}, {name} has the highest VTC, {vtc:.3f}. With fewer than "
                f"{stats.MIN_INSTANCES} instances, no lead can be told from noise."
            )
        return (
            f"At {self._where}, {name} has the highest VTC, {vtc:.3f}, but "
            f"{counted(len(close), 'other configuration')} cannot be told from it"
            f"{_allowance(self._gaps[n] for n in close)}: "
            f"{some(map(self._name, close), 2)}. "
            + describe_noise(differences, ceiling, self._alpha)
        )

    def _describe_change(self) -> list[str]:
        first, last = self._best(self._means_at_1), self._best(self._means_at_k)
        if self.scale.prices or self.budget == 1:
            return []
        firsts, lasts = (
            {n for n, r in self._ranks(v).items() if r == 1}
            for v in (self._means_at_1, self._means_at_k)
        )
        verb = "shares" if len(firsts) > 1 else "has"
        if firsts & lasts:
            return [f"At k=1, {self._name(min(firsts & lasts))} {verb} the highest VTC too."]
        pair = np.column_stack([at[:, last] - at[:, first] for at in (self._at_1, self._at_k)])
        ceilings = shared_ceilings([self.runs[first], self.runs[last]], [1, self.budget], self.unit)
        early, late = stats.signs_beyond_noise(pair, ceilings, self._alpha)
        early_alone, late_alone = stats.signs_beyond_noise(pair, ceilings)
        gap = stats.mean(pair[:, 1].tolist())
        if len(self._at_k) < stats.MIN_INSTANCES:
            judgement = "There are too few instances to judge that gap."
        elif late < 1:
            judgement = f"That gap is within noise{_ALLOWANCE if late_alone else ''}."
        elif early < 0:
            judgement = "Both gaps are beyond noise, so the lead changes."
        else:
            judgement = "That gap is beyond noise, while at k=1 the two cannot be told apart"
            judgement += f"{_ALLOWANCE}." if early_alone else "."
        ks = range(1, min(self.budget, MAX_SEARCHED_K) + 1)
        curves = {n: self.runs[n].per_instance(ks, self.unit).mean(axis=0) for n in self._models}
        behind = stats.difference(np.max(list(curves.values()), axis=0), curves[first])
        crossing = "".join(f"falls behind at k={n + 1}, and " for n in np.flatnonzero(behind)[:1])
        return [
            f"At k=1, {self._name(first)} {verb} the highest VTC, "
            f"{curves[first][0]:.3f}. It {crossing}is {gap:.3f} behind at {self._where}. "
            + judgement
        ]

    def _value_of(self, index: int) -> str:
        return f"{self._name(index)} has a VTC of {self._means_at_k[index]:.3f}"

    def _best(self, means: Array) -> int:
        return self._models[int(stats.rank_order(means[self._models])[0])]

    def _ranks(self, means: Array) -> dict[int, int]:
        """Returns each model's rank by its index. Equal values share a rank."""
        ranked = means[self._models]
        ahead = (stats.difference(ranked[None, :], ranked[:, None]) > 0).sum(axis=1)
        return dict(zip(self._models, (ahead + 1).tolist(), strict=True))

    def _name(self, index: int) -> str:
        return str(self.runs[index].configuration.variant)


def _allowance(gaps: Iterable[dict[str, Any]]) -> str:
    """Returns the words that explain a gap within noise whose own interval excludes zero."""
    is_narrow = any(gap["gap_low"] and gap["gap_low"] * gap["gap_high"] > 0 for gap in gaps)
    return _ALLOWANCE if is_narrow else ""
