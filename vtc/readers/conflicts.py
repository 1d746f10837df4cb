"""Refuses draws that contradict each other, and joins the rows that make up one draw."""

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers.rows import Rows
from vtc.readers.source import Flags
from vtc.readers.table import KEY, DrawTable
from vtc.readers.unread_columns import telling_columns
from vtc.records.draws import Configuration
from vtc.utils.console import some

_WEIGHT_TOLERANCE = 1e-9  # relative, so that 0.3 and 0.1 + 0.2 are one weight
_TASK_INSTANCE = ["task_edition", "instance"]


def repeated(draws: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows whose key another row has too, each with the `first` row of that key."""
    varying = [name for name in KEY if draws[name].null_count() < len(draws)]
    hashes = np.sort(draws.select(pl.col(varying).to_physical()).hash_rows().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return draws.clear().with_columns(first=pl.col("row"))
    return draws.with_columns(first=pl.col("row").first().over(KEY)).filter(
        pl.len().over("first") > 1
    )


def join_rows(
    rows: Rows, draws: pl.DataFrame, outcomes: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Makes one draw of the rows that have one number and an outcome each."""
    if (members := repeated(draws)).is_empty():
        return draws, outcomes
    row, first = members["row"].to_numpy(), members["first"].to_numpy()

    def refuse(faulty: Flags, cause: str) -> None:
        if faulty.any():
            index = int(faulty.argmax())
            other = rows.source.place(int(first[index]))
            raise InputError(
                f"{rows.source.place(int(row[index]))}: {cause.replace('{other}', other)}"
            )

    for name, column in telling_columns(rows).items():
        refuse(
            column.codes[row] != column.codes[first],
            f"Another row of this draw has another {name!r}. If they are two draws, number them "
            f"apart. If not, add ignore=[{name}].",
        )
    parts = [np.searchsorted(rows.source.restarts, each, side="right") for each in (row, first)]
    column = rows.columns["outcome"]
    texts = (
        column.texts.str.strip_chars().fill_null("").cast(pl.Categorical).gather(column.codes[row])
    )
    pairs = members.select("row", "first", text=texts)
    # The rows of one draw name different outcomes, or else stand together.
    starts_over = pairs.select(
        ((pl.col("text") == "").any().over("first") & (pl.col("row") != pl.col("first")))
        | (
            ~pl.struct("first", "text").is_first_distinct()
            & (pl.col("row").diff().over("first") > 1)
        )
    )
    refuse(
        (parts[0] != parts[1]) | starts_over.to_series().to_numpy(),
        "This row is a duplicate: its draw is at {other} too, as if two runs had been joined. "
        "Number them apart. If it is one draw, give it one row for each of its outcomes.",
    )
    for series in draws.drop("row", *KEY):
        differs = series.gather(row).ne_missing(series.gather(first)).to_numpy()
        refuse(
            differs,
            f"Another row of this draw, at {{other}}, has another '{series.name}'. "
            "If they are two draws, number them apart.",
        )

    leader = np.arange(len(draws), dtype=np.uint32)
    leader[row] = first
    outcomes = outcomes.with_columns(row=leader[outcomes["row"].to_numpy()])
    return draws.filter(pl.col("row") == pl.Series(leader)), outcomes.unique(maintain_order=True)


def check_for_duplicates(table: DrawTable) -> None:
    for draw in (
        repeated(table.draws).filter(pl.col("row") != pl.col("first")).iter_rows(named=True)
    ):
        raise InputError(
            f"{table.place(draw['row'])}: This row is a duplicate: {table.key(draw)} is also at "
            f"{table.place(draw['first'])}. Rows without 'draw' are numbered from 0 in each file. "
            "Remove one of the two, or number them apart."
        )


def check_fingerprints(table: DrawTable) -> None:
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
    unequal = outcomes.filter(pl.col("weight") != pl.col("earlier"))
    if unequal.is_empty():
        return table.outcomes
    gap = (pl.col("weight") - pl.col("earlier")).abs()
    for each in unequal.filter(gap > _WEIGHT_TOLERANCE * pl.col("earlier")).iter_rows(named=True):
        raise InputError(
            f"{table.place(each['row'])}: The outcome {each['outcome']!r:.80} has the weight "
            f"{each['weight']} here and {each['earlier']} in an earlier row. Give it one weight "
            "throughout its instance."
        )
    # The lowest, so that the order of the draws decides nothing.
    outcomes = outcomes.with_columns(pl.col("weight").min().over(same))
    return outcomes.drop("task_edition", "earlier").unique(maintain_order=True)


def check_rivals(table: DrawTable) -> None:
    """Refuses configurations of one task and arm whose instances differ, but for pilots."""
    groups: dict[object, dict[int, set[str]]] = {}
    for index, names in table.instances.items():
        groups.setdefault(table.configurations[index][:3], {})[index] = set(names.to_list())
    for rivals in groups.values():
        most = max(rivals.values(), key=len)
        check_same_instances(
            [
                (table.configurations[index], names)
                for index, names in rivals.items()
                if not (names < most and table.provenance[index].is_pilot(len(names)))
            ]
        )


def check_same_instances(rivals: list[tuple[Configuration, set[str]]]) -> None:
    """Refuses configurations that are to be compared, if their instances differ."""
    everyone = set().union(*(instances for _, instances in rivals))
    for name, instances in rivals:
        if missing := sorted(everyone - instances):
            other = next(other for other, theirs in rivals if missing[0] in theirs)
            raise InputError(
                f"The configurations' instances differ: {name} has no draws of "
                f"{some(map(repr, missing))}, and {other} has draws of {missing[0]!r}. If all its "
                "draws of an instance failed, add a row without an outcome for that instance."
            )


def _by_task(table: DrawTable, frame: pl.DataFrame) -> pl.DataFrame:
    numbers: dict[object, int] = {}
    tasks = [numbers.setdefault(each[:2], len(numbers)) for each in table.configurations]
    return frame.with_columns(
        task_edition=pl.Series(tasks, dtype=pl.UInt32).gather(frame["configuration"])
    )
