"""The scored draws of one configuration on one instance, reduced to what the estimators need."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from math import fsum, isclose
from operator import mul

from vtc import stats
from vtc.records.blocks import Outcomes, Score
from vtc.records.draws import COUNTED_AS_EMPTY

OUTCOMES = "outcomes"


class Conflict(Exception):
    """The score with this index cannot be pooled with those before it."""

    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


@dataclass(slots=True)
class Weights:
    """Of one instance's outcomes at one granularity. All its pools share them, and must agree."""

    stated: dict[str, float] = field(default_factory=dict)
    plain: set[str] = field(default_factory=set)  # listed without a weight, which means 1

    def add(
        self, values: Sequence[Outcomes | None], maps: list[dict[str, float]], names: set[str]
    ) -> None:
        """`maps` are the values with weights, and `names` those that the others list."""
        pairs = set(chain.from_iterable(map(dict.items, maps)))
        is_known = pairs <= self.stated.items() and not (names and self.stated)
        if is_known and not any(map(str.isspace, names)):
            self.plain |= names
            return
        for index, value in enumerate(values):
            weighted = value if isinstance(value, dict) else dict.fromkeys(value or (), 1.0)
            for name, weight in weighted.items():
                known = self.stated.setdefault(name, 1.0 if name in self.plain else weight)
                if name.isspace():
                    raise Conflict(index, "each outcome must be text that is not empty")
                if known != weight and not isclose(known, weight):
                    cause = f"has the weight {weight} here and {known} in an earlier draw"
                    raise Conflict(index, f"outcome {name!r:.80} {cause}")


class Pool:
    def __init__(self, weights: defaultdict[str, Weights]) -> None:
        self._weights = weights  # by granularity
        self._positions: dict[int | None, set[int]] = {}  # by chain
        self._qualities: list[float] = []
        self._hits: dict[str, Counter[str]] = {}
        self._first: dict[str, dict[tuple[int | None, str], int]] = {}  # in chains only
        self._credited = 0
        self._credited_with: dict[str, int] = {}  # by granularity
        self.draws = 0
        self.tokens: int | None = 0  # None if a draw does not state its own
        self.draws_with_tokens = 0
        self.set_measures: dict[str, float] = {}

    def add(self, scores: Sequence[Score]) -> None:
        """They are all of one chain, or of none."""
        self._place(scores)
        self._qualities += [s.quality for s in scores if s.quality is not None]
        tokens = [s.output_tokens for s in scores if s.output_tokens is not None]
        self.draws_with_tokens += len(tokens)
        # An error need not state its cost, and then has that of the other draws.
        if len(tokens) < len(scores) and any(
            s.output_tokens is None and s.status != COUNTED_AS_EMPTY for s in scores
        ):
            self.tokens = None
        elif self.tokens is not None:
            self.tokens += sum(tokens)
        for measures in [s.set_measures for s in scores if s.set_measures]:
            self.set_measures |= measures
        credited = [s.units for s in scores if s.outcomes]
        self._credited += len(credited)
        for unit in set().union(*[s.units for s in scores]) - {OUTCOMES}:
            self._count(unit, scores, [s.units.get(unit) for s in scores])
            named = sum([unit in units for units in credited])
            self._credited_with[unit] = self._credited_with.get(unit, 0) + named
        self._count(OUTCOMES, scores, [s.outcomes for s in scores])
        self._credited_with[OUTCOMES] = self._credited

    def _place(self, scores: Sequence[Score]) -> None:
        taken = self._positions.setdefault(scores[0].chain, set())
        numbers = {score.draw for score in scores}
        if len(numbers) < len(scores) or not taken.isdisjoint(numbers):
            for index, score in enumerate(scores):
                if score.draw in taken:
                    raise Conflict(
                        index,
                        f"duplicate: {score.key} was already read "
                        "(lines without 'draw' are numbered from 0 in each file)",
                    )
                taken.add(score.draw)
        taken |= numbers
        self.draws += len(scores)

    def _count(self, unit: str, scores: Sequence[Score], values: Sequence[Outcomes | None]) -> None:
        if not (found := list(filter(None, values))):
            return
        maps = [value for value in found if type(value) is dict]
        lists = [value for value in found if type(value) is list] if maps else found
        listed = list(chain.from_iterable(lists))
        self._weights[unit].add(values, maps, set(listed))
        if len(listed) > len(lists):  # an outcome counts once in a draw
            listed = list(chain.from_iterable(map(set, lists)))
        if (hits := self._hits.get(unit)) is None:
            hits = self._hits[unit] = Counter()
        hits.update(chain(listed, *maps))
        if scores[0].chain is not None:
            first = self._first.setdefault(unit, {})
            for score, value in zip(scores, values, strict=True):
                for key in ((score.chain, name) for name in value or ()):
                    first[key] = min(first.get(key, score.draw), score.draw)

    @property
    def largest_k(self) -> int:
        return min(map(len, self._positions.values()))

    @property
    def independent_numbers(self) -> set[int]:
        return self._positions.get(None, set())

    def first_gap(self) -> int | None:
        """The lowest draw number that is absent although a higher one is there."""
        broken = (numbers for numbers in self._positions.values() if max(numbers) >= len(numbers))
        return min((min(set(range(len(numbers))) - numbers) for numbers in broken), default=None)

    def quality(self) -> float | None:
        return stats.mean(self._qualities) if len(self._qualities) == self.draws else None

    def names(self, granularity: str) -> bool:
        return granularity in self._credited_with

    def lacks(self, granularity: str) -> bool:
        """Whether some draw with outcomes does not say what they are at this granularity."""
        return self._credited_with.get(granularity, 0) < self._credited

    def outcomes(self) -> dict[str, tuple[int, float]]:
        """Each one's number of draws, and its weight."""
        weight = self._weights[OUTCOMES].stated.get
        return {name: (n, weight(name, 1.0)) for name, n in self._hits.get(OUTCOMES, {}).items()}

    def coverage(self, k: int, granularity: str = OUTCOMES) -> float:
        """Equation 4 for chains, and equation 3 for independent draws."""
        if not (hits := self._hits.get(granularity)):
            return 0.0
        stated = self._weights[granularity].stated
        if None not in self._positions:
            firsts = self._first[granularity].items()
            positions = [(at, stated.get(name, 1.0)) for (_, name), at in firsts]
            return stats.chain_coverage(positions, len(self._positions), k)
        chances = map(stats.inclusion_probabilities(self.draws, k), hits.values())
        return fsum(map(mul, map(stated.get, hits, repeat(1.0)), chances) if stated else chances)
