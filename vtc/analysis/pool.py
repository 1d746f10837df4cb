"""The scored draws of one configuration on one instance, reduced to what the estimators need."""

from collections import Counter, defaultdict
from math import isclose

from vtc import stats
from vtc.errors import InputError
from vtc.records.draws import ScoredDraw

OUTCOMES = "outcomes"

Weights = dict[tuple[str, str], float]  # by granularity and outcome


class Pool:
    def __init__(self, weights: Weights, *, chained: bool) -> None:
        """`weights` is shared by all pools of the instance, which must agree on it."""
        self._weights = weights
        self._chained = chained
        self._positions: defaultdict[int | None, set[int]] = defaultdict(set)  # by chain
        self._qualities: list[float] = []
        self._hits: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._first: defaultdict[str, dict[tuple[int | None, str], int]] = defaultdict(dict)
        self._credited = 0
        self._credited_with: Counter[str] = Counter()  # by granularity
        self.set_measures: dict[str, float] = {}

    def add(self, draw: ScoredDraw, place: str) -> None:
        if draw.draw in self._positions[draw.chain]:
            raise InputError(
                f"{place}: duplicate: {draw.key} was already read "
                "(lines without 'draw' are numbered from 0 in each file)"
            )
        self._positions[draw.chain].add(draw.draw)
        if draw.set_measures:
            self.set_measures |= draw.set_measures
        if draw.quality is not None:
            self._qualities.append(draw.quality)
        self._credited += bool(draw.outcomes)
        for granularity, outcomes in (draw.units | {OUTCOMES: draw.outcomes}).items():
            self._credited_with[granularity] += bool(draw.outcomes)
            weighted = outcomes if isinstance(outcomes, dict) else dict.fromkeys(outcomes, 1.0)
            for outcome, weight in weighted.items():
                known = self._weights.setdefault((granularity, outcome), weight)
                if known != weight and not isclose(known, weight):
                    raise InputError(
                        f"{place}: outcome {outcome!r:.80} of instance {draw.instance!r} has the "
                        f"weight {weight} here and {known} in an earlier draw"
                    )
                if self._chained:
                    first, key = self._first[granularity], (draw.chain, outcome)
                    first[key] = min(first.get(key, draw.draw), draw.draw)
                else:
                    self._hits[granularity][outcome] += 1

    @property
    def draws(self) -> int:
        return sum(map(len, self._positions.values()))

    @property
    def largest_k(self) -> int:
        return min(map(len, self._positions.values()))

    def first_gap(self) -> int | None:
        """The lowest draw number that is absent although a higher one is there."""
        gaps = (
            number
            for numbers in self._positions.values()
            for number in range(len(numbers))
            if number not in numbers
        )
        return min(gaps, default=None)

    def quality(self) -> float | None:
        return stats.mean(self._qualities) if len(self._qualities) == self.draws else None

    def names(self, granularity: str) -> bool:
        return granularity in self._credited_with

    def lacks(self, granularity: str) -> bool:
        """Whether some draw with outcomes does not say what they are at this granularity."""
        return self._credited_with.get(granularity, 0) < self._credited

    def coverage(self, k: int, granularity: str = OUTCOMES) -> float:
        weights = self._weights
        if self._chained:
            firsts = self._first[granularity].items()
            positions = [(at, weights[granularity, outcome]) for (_, outcome), at in firsts]
            return stats.chain_coverage(positions, len(self._positions), k)
        counts = [(n, weights[granularity, name]) for name, n in self._hits[granularity].items()]
        return stats.subset_coverage(counts, self.draws, k)
