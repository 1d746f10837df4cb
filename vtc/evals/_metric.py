"""Computes coverage as a metric of Inspect AI."""

from collections import Counter
from collections.abc import Sequence
from math import nan

from inspect_ai.scorer import Metric, SampleScore, Value, metric

from vtc import stats
from vtc.generate.inspect_patches import expected_scores


@metric(scores="unreduced")
def vtc_at(k: int | Sequence[int] = 1) -> Metric:
    """Returns a metric of coverage at each k, with a sample's epochs as its draws.

    An epoch's outcomes are its score's `metadata["outcomes"]`: a list, or a map to weights.
    Without that, a correct score has its `answer` as its one outcome.

    The value is NaN unless every epoch of every sample has a score, and there are at least k.

    Args:
        k: The number of attempts, or several.
    """

    def compute(scores: list[SampleScore]) -> Value:
        # Inspect imports this module whenever it starts, and most runs never need polars.
        from vtc.analysis.runs import runs_of
        from vtc.readers import load_own
        from vtc.readers.inspect_logs import outcomes_of

        ks = [k] if isinstance(k, int) else list(k)
        values = dict.fromkeys(ks, nan)
        is_even = len(set(Counter(each.sample_id for each in scores).values())) == 1
        if is_even and len(scores) >= (expected_scores() or 0):
            rows = []
            for each in scores:
                name, score = repr(each.sample_id), each.score
                outcomes = outcomes_of(score.value, score.answer, score.metadata)
                rows.append((f"sample {name}", {"instance": name, "outcomes": outcomes}))
            (run,) = runs_of(load_own("the scores", rows))
            values |= {n: stats.mean(run.coverages(n) or ()) for n in ks if n <= run.largest_k}
        return {f"VTC@{n}": value for n, value in values.items()}

    return compute
