"""The paper's statistics as pure functions: numbers in, numbers out."""

from vtc.stats._bootstrap import Array, bootstrap_interval, mean, percentile_interval, resample
from vtc.stats._coverage import (
    chain_coverage,
    inclusion_probability,
    subset_coverage,
)
from vtc.stats._ranking import (
    TOP,
    difference,
    rank_order,
    ranks,
    ratio,
    spearman,
    top_agreement,
    top_regret,
)

__all__ = [
    "TOP",
    "Array",
    "bootstrap_interval",
    "chain_coverage",
    "difference",
    "inclusion_probability",
    "mean",
    "percentile_interval",
    "rank_order",
    "ranks",
    "ratio",
    "resample",
    "spearman",
    "subset_coverage",
    "top_agreement",
    "top_regret",
]
