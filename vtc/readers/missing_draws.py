"""Applies one rule to draws that are missing or have an error, in every format and command.

Draw numbers run from 0 or from 1 without gaps, and equally far in all instances of a configuration.
People often log only their successes, so a draw that is silently left out would flatter its model.
"""

from collections.abc import Iterator

import polars as pl

from vtc.errors import InputError, MissingDraws
from vtc.readers.table import KEY, DrawTable, by_configuration
from vtc.records.draws import COUNTED_AS_EMPTY
from vtc.settings.options import ReadOptions
from vtc.utils.console import notice

MAX_MISSING = 10_000_000
_MAX_NAMED = 5
_FINISH_THE_RUN = (
    "These draws are from `vtc generate`, so the missing ones were never made. Finish the run: "
    "repeat that command with all of its instances, and with the largest draws= that it had."
)
_OTHER_REMEDIES = (
    "If the draw numbers are seeds or ids, or stop short of the true number, give an instance's "
    "number of draws with draws=N. To take the draws as they are, add uneven=allow."
)


def settle_missing_draws(table: DrawTable, options: ReadOptions) -> pl.DataFrame:
    """Returns the draws with errors and missing ones as failures, if the user allows that.

    The draws that are marked `is_excluded` still show how many an instance should have, and are
    then left out.
    """
    if options.get("uneven") == "allow" and "draws" in options:
        raise InputError(
            "draws=N gives every instance N draws, so it cannot go with uneven=allow. Leave one of "
            "them out."
        )
    draws = table.draws.filter(~pl.col("is_excluded")).drop("is_excluded")
    counts_as_empty, errors = options.get("errors") == "empty", draws.drop_nulls("error")
    missing = pl.concat([draws.select(KEY).clear(), *_missing(table, options)])
    if errors.is_empty() and missing.is_empty():
        return draws

    first_errors = errors.select("row", "error").head(_MAX_NAMED).rows()
    named = [f"{table.place(row)} ({cause:.200})" for row, cause in first_errors]
    named += [f"{table.key(draw)} is missing" for draw in missing.head(_MAX_NAMED).rows(named=True)]
    total = f"{len(errors) + len(missing):,}"
    if not counts_as_empty:
        advice = "If they should count as failed attempts, add errors=empty."
        if any(table.provenance[n].settings_fingerprint for n in missing["configuration"].unique()):
            advice = _FINISH_THE_RUN
        elif len(missing) and "draws" not in options:
            advice += f" {_OTHER_REMEDIES}"
        finding = f"Some draws have an error or are missing ({total} in all):"
        raise MissingDraws("\n".join([finding, *named, advice]))
    notice(f"Draws counted as failed attempts: {total}. For example, {named[0]}.")
    draws = pl.concat(
        [draws, missing.with_columns(error=pl.lit("missing", pl.Categorical))], how="diagonal"
    )
    if "status" not in draws:  # these are replies, which scoring gives a status
        return draws
    failed = pl.col("error").is_not_null()
    return draws.with_columns(
        status=pl.when(failed).then(pl.lit(COUNTED_AS_EMPTY, pl.Categorical)).otherwise("status"),
        quality=pl.when(failed).then(0.0).otherwise("quality"),
    )


def _missing(table: DrawTable, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yields the keys of the missing draws, one configuration or one chain at a time."""
    room = MAX_MISSING
    for index, draws in by_configuration(table.draws.select(*KEY, "is_excluded")).items():
        # A release has been through this rule, or was frozen before there was one.
        as_released = table.provenance[index].is_released and options.get("errors") != "empty"
        may_differ = options.get("uneven") == "allow" or (as_released and "draws" not in options)
        is_chained = table.configurations[index].arm == "chain"
        instances = draws["instance"].filter(~draws["is_excluded"]).unique()
        if instances.is_empty() or (may_differ and not is_chained):
            continue
        for chain in draws.partition_by("chain") if is_chained else [draws]:
            span = _expected_numbers(table, index, chain, options.get("draws"))
            if len(chain) - chain["is_excluded"].sum() == len(instances) * (span.stop - span.start):
                continue
            found = chain.group_by("instance").agg(has=pl.len(), last=pl.max("draw"))
            # A chain that may end early must still have no gap, which would move later attempts.
            end = pl.col("last").fill_null(-1) + 1 if may_differ else min(span.stop, 2**62)
            wanted = instances.to_frame().join(found, "instance", "left").sort("instance")
            wanted = wanted.with_columns(start=span.start, end=end).with_columns(
                lacks=pl.col("end").cast(pl.Int64) - pl.col("start") - pl.col("has").fill_null(0)
            )
            if (room := room - int(wanted["lacks"].cast(pl.Float64).sum())) < 0:
                raise MissingDraws(
                    f"The draw numbers of {table.configurations[index]} would leave over "
                    f"{MAX_MISSING:,} draws missing, which is the limit. {_OTHER_REMEDIES}"
                )
            yield _absent(chain, wanted.filter(pl.col("lacks") > 0))


def _expected_numbers(
    table: DrawTable, index: int, draws: pl.DataFrame, total: int | None
) -> range:
    """Returns the numbers that an instance should have. With `total`, only their count matters."""
    configuration, numbers = table.configurations[index], draws["draw"].to_numpy()
    # Chains and the runs of `vtc generate` always count from 0.
    from_zero = configuration.arm == "chain" or table.provenance[index].settings_fingerprint
    start = 1 if numbers.min() == 1 and not from_zero else 0
    if total is None:
        return range(start, int(numbers.max()) + 1)
    most = numbers.max() + 1 if from_zero else draws["instance"].unique_counts().to_numpy().max()
    if most > total:
        raise InputError(
            f"draws={total} is too few: {configuration} has {most} draws of an instance. Give the "
            "true number."
        )
    return range(start, start + total)


def _absent(draws: pl.DataFrame, short: pl.DataFrame) -> pl.DataFrame:
    """Lists the lowest free numbers of each instance, as many as it `lacks`."""
    every = short.select("instance", "lacks", draw=pl.int_ranges("start", "end"))
    free = every.explode("draw", empty_as_null=False).join(
        draws, ["instance", "draw"], "anti", maintain_order="left"
    )
    free = free.filter(pl.int_range(pl.len()).over("instance") < pl.col("lacks"))
    return free.join(draws.select("configuration", "chain").head(1), how="cross").select(KEY)
