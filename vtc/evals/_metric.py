from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import nan

from inspect_ai.scorer import Metric, SampleScore, Value, metric

from vtc import stats
from vtc.records.inspect_scores import outcomes_of


@metric(scores="unreduced")
def vtc_at(k: int | Sequence[int] = 1) -> Metric:
    """Validated Task Coverage at each k, with a sample's epochs as its draws.

    An epoch's outcomes are its score's `metadata["outcomes"]`: a list, or a map to weights.
    Without that, a correct score has its `answer` as its one outcome.

    The value is NaN unless every sample has the same number of scored epochs, and at least k. That
    is so while a run is under way, and when an error has cost a sample an epoch.

    Args:
        k: The number of attempts, or several.
    """

    def compute(scores: list[SampleScore]) -> Value:
        draws: Counter[object] = Counter()
        hits: defaultdict[object, Counter[tuple[str, float]]] = defaultdict(Counter)
        for each in scores:
            outcomes = outcomes_of(each.score.value, each.score.answer, each.score.metadata)
            weighted = outcomes if isinstance(outcomes, Mapping) else dict.fromkeys(outcomes, 1.0)
            draws[each.sample_id] += 1
            hits[each.sample_id].update(weighted.items())

        def coverage(k: int) -> float:
            if len(sizes := set(draws.values())) != 1 or (size := sizes.pop()) < k:
                return nan
            found = ([(n, weight) for (_, weight), n in hits[name].items()] for name in draws)
            return stats.mean([stats.subset_coverage(outcomes, size, k) for outcomes in found])

        return {f"VTC@{each}": coverage(each) for each in ([k] if isinstance(k, int) else k)}

    return compute
