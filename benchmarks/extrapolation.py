"""Predicts the coverage of all real draws from the first half of them."""

from collections.abc import Iterator
from statistics import mean, median

import polars as pl

import vtc
from benchmarks.measure import Figure, Inputs
from vtc import api
from vtc.readers import load


def draws_of(name: str, inputs: Inputs) -> pl.DataFrame:
    source = {"cruxeval": inputs.cruxeval, "game24": inputs.game24}[name]
    api.fetch(name, inputs.folder / name, *[f"source={source}"] * bool(source))
    table = load(inputs.folder / name)
    found = table.outcomes.filter(pl.col("unit") == "outcomes").select("row", "outcome")
    # A file may list an instance's draws in an order of its own, so they are shuffled.
    shuffled = table.draws.sample(fraction=1, shuffle=True, seed=0).with_columns(
        draw=pl.int_range(pl.len()).over("configuration", "instance")
    )
    return shuffled.join(found, "row", "left").select(
        "instance", "draw", "outcome", model=pl.col("configuration").cast(pl.String)
    )


def errors_of(draws: pl.DataFrame, k: int) -> Iterator[float]:
    """Yields each configuration's error from each half of k draws, in percent of the truth."""
    whole = draws.filter(pl.col("draw") < k)
    truth = vtc.coverage(whole, k=k, na=[]).rows
    for half in whole.with_columns(
        pl.col("draw") % (k // 2), half=pl.col("draw") < k // 2
    ).partition_by("half", include_key=False):
        estimates = vtc.coverage(half, k=k, na=[], extrapolate=True).rows
        yield from (100 * (a["vtc"] / b["vtc"] - 1) for a, b in zip(estimates, truth, strict=True))


def figures(inputs: Inputs) -> Iterator[Figure]:
    for name, ks in (("cruxeval", (10, 4)), ("game24", (100, 20))):
        draws = draws_of(name, inputs)
        for k in ks:
            errors = list(errors_of(draws, k))
            span = f"mean {mean(errors):+.1f}, all from {min(errors):+.0f} to {max(errors):+.0f}"
            what = f"Median size of the error in %, {name}, from {k // 2} draws to {k} ({span})"
            yield Figure("extrapolation", what, median(map(abs, errors)))
