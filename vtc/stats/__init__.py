"""The paper's statistics as pure functions: numbers in, numbers out."""

from vtc.stats._bootstrap import Array, bootstrap_interval, mean, percentile_interval, resample
from vtc.stats._coverage import (
    chain_coverage,
    inclusion_probability,
    subset_coverage,
)
from vtc.stats._extrapolation import expected_gain
from vtc.stats._ranking import (
    TOP,
    difference,
    is_top_tied,
    random_regret,
    rank_order,
    ranks,
    ratio,
    spearman,
    top_agreement,
    top_regret,
)
from vtc.stats._student import (
    ALPHA,
    MIN_INSTANCES,
    instances_to_settle,
    signs_beyond_noise,
    t_interval,
    t_quantile,
)

__all__ = [
    "ALPHA",
    "MIN_INSTANCES",
    "TOP",
    "Array",
    "bootstrap_interval",
    "chain_coverage",
    "difference",
    "expected_gain",
    "inclusion_probability",
    "instances_to_settle",
    "is_top_tied",
    "mean",
    "percentile_interval",
    "random_regret",
    "rank_order",
    "ranks",
    "ratio",
    "resample",
    "signs_beyond_noise",
    "spearman",
    "subset_coverage",
    "t_interval",
    "t_quantile",
    "top_agreement",
    "top_regret",
]
