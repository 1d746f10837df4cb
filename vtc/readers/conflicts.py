"""Refuses draws that contradict each other, and joins the rows that make up one draw."""

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers.rows import Rows
from vtc.readers.table import KEY, DrawTable
from vtc.readers.unread_columns import UNREAD
from vtc.settings.parsing import as_list

_WEIGHT_TOLERANCE = 1e-9  # relative, so that 0.3 and 0.1 + 0.2 are one weight
_TASK_INSTANCE = ["task_edition", "instance"]


def repeated(draws: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows whose key another row has too, each with the `first` row of that key."""
    varying = [name for name in KEY if draws[name].null_count() < len(draws)]
    hashes = np.sort(draws.select(pl.col(varying).to_physical()).hash_rows().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return draws.clear().with_columns(first=pl.col("row"))
    numbered = draws.with_columns(first=pl.col("row").first().over(KEY))
    return numbered.filter(pl.len().over("first") > 1)


def join_rows(
    rows: Rows, draws: pl.DataFrame, outcomes: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Makes one draw of the rows that have one number and an outcome each."""
    if not {"outcome", "draw"} <= rows.columns.keys() or (members := repeated(draws)).is_empty():
        return draws, outcomes

    def refuse(faulty: pl.Expr, cause: str) -> None:
        for row, first in members.filter(faulty).select("row", "first").head(1).rows():
            place, other = rows.source.place(row), rows.source.place(first)
            raise InputError(f"{place}: Another row of this draw, at {other}, {cause}")

    for name in draws.drop("row", "reply", "counts", *KEY).columns:
        # pandas and R write an index that only counts the rows of the file.
        if not (UNREAD in name and _counts_up(draws[name])):
            value, path = pl.lit(members[name]), name.removeprefix(UNREAD)
            refuse(
                value.ne_missing(draws[name].gather(members["first"])),
                f"has another {path!r}. If they are two draws, number them apart, or name what "
                f"tells them apart in labels=. If not, add ignore={as_list([path])}.",
            )
    # The rows of one draw name different outcomes, or else stand together.
    text = pl.lit(rows.typed("outcome", pl.String, lambda t: t or "")[members["row"]]).alias("text")
    members, is_later = members.with_columns(text), pl.col("row") != pl.col("first")
    is_beside_a_failure = (pl.col("text") == "").any().over("first") & is_later
    is_far = pl.col("row").diff().over("first") > 1
    refuse(
        is_beside_a_failure | (~pl.struct("first", "text").is_first_distinct() & is_far),
        "makes this row a duplicate, as if two runs had been joined. Number them apart. If it is "
        "one draw, give it one row for each of its outcomes.",
    )
    leaders = draws["row"].clone().scatter(members["row"], members["first"])
    outcomes = outcomes.with_columns(row=leaders.gather(outcomes["row"]))
    draws = draws.with_columns(pl.col("counts").any().over(leaders))
    return draws.filter(pl.col("row") == leaders), outcomes.unique(maintain_order=True)


def _counts_up(texts: pl.Series) -> bool:
    numbers = texts.cast(pl.String).cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and numbers[0] in (0, 1) and (numbers.diff() == 1).all()


def check_for_duplicates(table: DrawTable) -> None:
    """Refuses two rows that claim to be the same draw."""
    found = repeated(table.draws).filter(pl.col("row") != pl.col("first"), ~pl.col("is_excluded"))
    for draw in found.iter_rows(named=True):
        raise InputError(
            f"{table.place(draw['row'])}: This row is a duplicate: {table.key(draw)} is also at "
            f"{table.place(draw['first'])}. Rows without 'draw' are numbered from 0 in each file. "
            "If the files have further draws of one model, add model=NAME. Then number the draws "
            "apart, or add ignore=[draw] if each row is one draw and none is missing. If a column "
            "tells them apart, name it in labels=. Otherwise, remove one of the two."
        )


def check_fingerprints(table: DrawTable) -> None:
    """Refuses draws that were made on different versions of one instance."""
    stated = table.draws.select("row", "configuration", "instance", "instance_fingerprint")
    stated = _by_task(table, stated.drop_nulls("instance_fingerprint"))
    kinds = stated.unique(
        [*_TASK_INSTANCE, "instance_fingerprint"], keep="first", maintain_order=True
    )
    for draw in kinds.filter(~pl.struct(_TASK_INSTANCE).is_first_distinct()).iter_rows(named=True):
        raise InputError(
            f"{table.place(draw['row'])}: The instance {draw['instance']!r} has another "
            "fingerprint than in earlier draws, so they were not asked the same thing. Analyse "
            "them apart."
        )


def with_one_weight_each(table: DrawTable) -> pl.DataFrame:
    """Returns the outcomes, each with the same weight in all of its instance's draws."""
    if table.outcomes["weight"].min() == table.outcomes["weight"].max():
        return table.outcomes
    same = [*_TASK_INSTANCE, "unit", "outcome"]
    outcomes = _by_task(table, table.outcomes).with_columns(
        earlier=pl.col("weight").first().over(same)
    )
    gap = (pl.col("weight") - pl.col("earlier")).abs()
    for each in outcomes.filter(gap > _WEIGHT_TOLERANCE * pl.col("earlier")).iter_rows(named=True):
        raise InputError(
            f"{table.place(each['row'])}: The outcome {each['outcome']!r:.80} has the weight "
            f"{each['weight']} here and {each['earlier']} in an earlier row. Give it one weight "
            "throughout its instance."
        )
    # The lowest, so that the order of the draws decides nothing.
    outcomes = outcomes.with_columns(pl.col("weight").min().over(same))
    return outcomes.drop("task_edition", "earlier").unique(maintain_order=True)


def _by_task(table: DrawTable, frame: pl.DataFrame) -> pl.DataFrame:
    numbers: dict[object, int] = {}
    tasks = [numbers.setdefault(each[:2], len(numbers)) for each in table.configurations]
    return frame.with_columns(
        task_edition=pl.Series(tasks, dtype=pl.UInt32).gather(frame["configuration"])
    )
