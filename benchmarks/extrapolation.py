"""Predicts the coverage of all real draws from the first half of them."""

from collections.abc import Iterator
from statistics import median

import polars as pl

import vtc
from benchmarks.measure import Figure, Inputs
from vtc import api
from vtc.readers import load


def errors_of(name: str, inputs: Inputs) -> list[float]:
    """Returns each configuration's error, in percent of its true coverage."""
    source = {"cruxeval": inputs.cruxeval, "game24": inputs.game24}[name]
    api.fetch(name, inputs.folder / name, *[f"source={source}"] * bool(source))
    table = load(inputs.folder / name)
    found = table.outcomes.filter(pl.col("unit") == "outcomes").select("row", "outcome")
    draws = table.draws.join(found, "row", "left").select(
        "instance", "draw", "outcome", model=pl.col("configuration").cast(pl.String)
    )
    k = draws["draw"].n_unique()
    truth = vtc.coverage(draws, k=k, na=[]).rows
    half = draws.filter(pl.col("draw") < k // 2)
    estimates = vtc.coverage(half, k=k, na=[], extrapolate=True).rows
    return [100 * (a["vtc"] / b["vtc"] - 1) for a, b in zip(estimates, truth, strict=True)]


def figures(inputs: Inputs) -> Iterator[Figure]:
    for name in ("cruxeval", "game24"):
        errors = errors_of(name, inputs)
        span = f"from {min(errors):+.1f} to {max(errors):+.1f}"
        what = f"Median size of the error in % on {name} ({span})"
        yield Figure("extrapolation", what, median(map(abs, errors)))
