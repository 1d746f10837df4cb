"""The paper's statistics as pure functions: numbers in, numbers out."""

from vtc.stats._bootstrap import bootstrap_interval, mean
from vtc.stats._coverage import chain_coverage, inclusion_probability, subset_coverage

__all__ = [
    "bootstrap_interval",
    "chain_coverage",
    "inclusion_probability",
    "mean",
    "subset_coverage",
]
