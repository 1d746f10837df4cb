"""The one rule for draws that are missing or have an error, in every format and every command.

The instances of a configuration must have the same draw numbers. People often log only their
successes, so a draw that is silently left out would flatter its model.
"""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from vtc.errors import InputError, MissingDraws
from vtc.readers.table import KEY, DrawTable, by_configuration
from vtc.records.draws import COUNTED_AS_EMPTY
from vtc.settings.options import ReadOptions
from vtc.utils.console import notice

MAX_MISSING = 10_000_000
_MAX_NAMED = 5
_LOWEST_ID = 10  # numbers that start this high are more likely seeds or ids than positions


def settle_missing_draws(
    table: DrawTable, left_out: pl.DataFrame, options: ReadOptions
) -> pl.DataFrame:
    """Returns the draws with errors and missing ones as failures, if the user allows that.

    The draws that the user has `left_out` still show how many an instance should have.
    """
    if options.get("uneven") == "allow" and "draws" in options:
        raise InputError(
            "draws=N gives every instance N draws, so it cannot go with uneven=allow. Leave one of "
            "them out."
        )
    draws, counts_as_empty = table.draws, options.get("errors") == "empty"
    errors = draws.drop_nulls("error")
    whole, pair = table, ["configuration", "instance"]
    if len(left_out):
        kept = left_out.join(draws, "configuration", "semi")
        whole = replace(table, draws=pl.concat([draws.select(KEY), kept.select(KEY)]))
    missing = pl.concat([draws.select(KEY).clear(), *_missing(whole, options)])
    if len(left_out):
        missing = missing.join(left_out, pair, "anti", maintain_order="left")
    if errors.is_empty() and missing.is_empty():
        return draws

    named = [
        f"{table.place(row)} ({cause:.200})"
        for row, cause in errors.select("row", "error")
        .head(_MAX_NAMED if not counts_as_empty else 1)
        .rows()
    ]
    named += [f"{table.key(draw)} is missing" for draw in missing.head(_MAX_NAMED).rows(named=True)]
    total = f"{len(errors) + len(missing):,}"
    if not counts_as_empty:
        choices = [
            "To count them as failed attempts, add errors=empty.",
            "If each instance had more draws than the highest number shows, also add draws=N.",
            "If the numbers of draws differ on purpose, add uneven=allow.",
        ]
        advice = " ".join(choices if len(missing) and "draws" not in options else choices[:1])
        raise MissingDraws(
            "\n".join(
                [f"Some draws have an error or are missing ({total} in all):", *named, advice]
            )
        )
    notice(f"Draws counted as failed attempts: {total}. For example, {named[0]}.")
    draws = pl.concat(
        [draws, missing.with_columns(error=pl.lit("missing", pl.Categorical))], how="diagonal"
    )
    failed = pl.col("error").is_not_null()
    return draws.with_columns(
        status=pl.when(failed).then(pl.lit(COUNTED_AS_EMPTY, pl.Categorical)).otherwise("status"),
        quality=pl.when(failed).then(0.0).otherwise("quality"),
    )


def _missing(table: DrawTable, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yields the keys of the missing draws, one configuration at a time."""
    room = MAX_MISSING
    for index, draws in by_configuration(table.draws.select(KEY)).items():
        # A release has been through this rule, or was frozen before there was one.
        as_released = table.provenance[index].is_released and options.get("errors") != "empty"
        may_differ = options.get("uneven") == "allow" or (as_released and "draws" not in options)
        is_chained = table.configurations[index].arm == "chain"
        if may_differ and not is_chained:
            continue
        instances = table.instances[index]
        chains = draws.partition_by("chain") if is_chained else [draws]
        for chain in chains:
            if may_differ:  # a chain may end early, but a gap in it would move later attempts
                wanted = chain.group_by("instance", maintain_order=True).agg(end=pl.max("draw") + 1)
                wanted = wanted.with_columns(start=pl.lit(0, pl.Int64))
            elif (span := _expected_span(table, index, chain, len(instances), options)) is not None:
                wanted = instances.to_frame().with_columns(
                    start=pl.lit(span.start, pl.Int64), end=pl.lit(min(span.stop, 2**62), pl.Int64)
                )
            else:
                continue
            room -= wanted.select(
                (pl.col("end") - pl.col("start")).cast(pl.Float64).sum()
            ).item() - len(chain)
            if room < 0:
                raise _unknown_total(
                    table, index, f"would leave over {MAX_MISSING:,} draws missing"
                )
            yield _absent(chain, wanted)


def _expected_span(
    table: DrawTable, index: int, draws: pl.DataFrame, instances: int, options: ReadOptions
) -> range | None:
    """Returns the numbers that each instance should have, or None if nothing is missing."""
    numbers = draws["draw"].unique().sort()
    low, high = int(numbers[0]), int(numbers[-1])
    # Chains and runs of `vtc generate` count from 0. Other files may count from 1, or use seeds.
    from_zero = (
        table.configurations[index].arm == "chain" or table.provenance[index].settings_fingerprint
    )
    total = options.get("draws")
    start = 1 if not from_zero and (low == 1 or (low > 1 and high == total)) else 0
    all_agree, has_gaps = len(draws) == instances * len(numbers), high - low >= len(numbers)
    are_seeds = not from_zero and all_agree and (instances > 1 or not has_gaps)
    # errors=empty suggests that failures were left out, which would explain the gaps too.
    if are_seeds and has_gaps and low < _LOWEST_ID and options.get("errors") == "empty":
        if total is None and high >= _LOWEST_ID:
            raise _unknown_total(table, index, "may be seeds")
        are_seeds = total is not None
    is_complete = are_seeds or (all_agree and not has_gaps and low == start)
    is_counter = len(draws) == len(numbers) >= 2 * instances > 2 and not has_gaps
    are_ids = not from_zero and ((are_seeds and has_gaps) or low >= _LOWEST_ID or is_counter)

    if total is not None:
        most = draws["instance"].value_counts()["count"].max() if are_ids else high - start + 1
        if most > total:  # type: ignore[operator]
            raise InputError(
                f"draws={total} is too few: {table.configurations[index]} has {most!r} draws of an "
                "instance. Give the true number."
            )
        return range(start, start + total)
    if is_complete:
        if has_gaps:
            notice(
                f"The draw numbers of {table.configurations[index]} have gaps, and are taken as "
                "seeds. If failed draws are left out, add errors=empty and draws=N."
            )
        return None
    if are_ids:
        raise _unknown_total(table, index, "look like ids or seeds")
    return range(start, high + 1)


def _absent(draws: pl.DataFrame, wanted: pl.DataFrame) -> pl.DataFrame:
    """Lists the lowest free numbers of each instance, as many as it is short of."""
    counts = draws.group_by("instance").len("has")
    short = wanted.join(counts, "instance", "left", maintain_order="left").with_columns(
        lacks=pl.col("end") - pl.col("start") - pl.col("has").fill_null(0)
    )
    every = short.filter(pl.col("lacks") > 0).select(
        "instance", "lacks", draw=pl.int_ranges("start", "end")
    )
    free = every.explode("draw", empty_as_null=False).join(
        draws, ["instance", "draw"], "anti", maintain_order="left"
    )
    free = free.filter(pl.int_range(pl.len()).over("instance") < pl.col("lacks"))
    return free.join(draws.select("configuration", "chain").head(1), how="cross").select(KEY)


def _unknown_total(table: DrawTable, index: int, finding: str) -> MissingDraws:
    return MissingDraws(
        f"The draw numbers of {table.configurations[index]} have gaps or differ between instances. "
        f"They {finding}, so they do not show whether draws are missing. Give the true "
        "number of draws of an instance with draws=N, and add errors=empty to count missing ones "
        "as failed attempts. To take the draws as they are, add uneven=allow."
    )
