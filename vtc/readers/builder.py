"""Adds the rows of one source after another to a table of draws."""

import json
import tempfile
import weakref

import numpy as np
import polars as pl

from vtc.readers import conflicts
from vtc.readers.cells import parse_cell, parse_label
from vtc.readers.column_names import GROUP, VALIDITY
from vtc.readers.configurations import read_configurations, read_positions
from vtc.readers.exclusions import check_all_have_verdicts, excluded_rows
from vtc.readers.missing_draws import settle_missing_draws
from vtc.readers.outcomes import read_outcomes
from vtc.readers.rows import Rows, lacks
from vtc.readers.table import KEY, DrawTable
from vtc.readers.unread_columns import UNREAD, check_unread_columns
from vtc.settings.options import LoadOptions

_DETAILS = {
    "instance_fingerprint": pl.Categorical,
    "status": pl.Categorical,
    "quality": pl.Float64,
    "input_tokens": pl.Int64,
    "output_tokens": pl.Int64,
    "failed_self_test": pl.Categorical,
}


class TableBuilder:
    """Takes the rows of each source through `add`, and checks them all together in `finish`."""

    def __init__(self, options: LoadOptions, *, scored: bool, keep_rows: bool = False) -> None:
        self.table, self._scored = DrawTable(options), scored
        if keep_rows:
            self.table.kept = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self.table, self.table.kept.close)
        self._draws: list[pl.DataFrame] = []
        self._outcomes: list[pl.DataFrame] = []

    def add(self, rows: Rows) -> None:
        table, options, start = self.table, self.table.options, self.table.size
        table.sources.append(rows.source)
        table.columns |= {*rows.theirs, *(["quality"] if rows.source.is_own else [])}
        configurations = read_configurations(rows, table, options, scored=self._scored)
        draws = read_positions(rows, configurations, table, options).with_columns(
            rows.unread, error=_errors(rows), reply=pl.lit(rows.replies, pl.UInt64), counts=False
        )
        draws = draws.with_columns(is_excluded=excluded_rows(draws, table, options))
        if "model" not in options:  # which joins the files, so that their numbers run on
            draws = _numbered(draws)
        if self._scored:
            check_all_have_verdicts(rows, draws)
            draws, outcomes = read_outcomes(rows, _with_details(rows, draws), options)
            draws, outcomes = conflicts.join_rows(rows, draws, outcomes)
            self._outcomes.append(outcomes.with_columns(pl.col("row") + start))
        elif rows.replies is None and draws["error"].has_nulls():
            advice = "Name the column of the replies with columns.output=NAME."
            raise lacks(rows.source, "'output'", advice)
        else:
            no_reply = pl.when(pl.col("reply").is_null()).then(
                pl.lit("it has no reply", pl.Categorical)
            )
            draws = draws.with_columns(pl.col("error").fill_null(no_reply))
        self._draws.append(draws.with_columns(pl.col("row") + start))

    def joined(self) -> pl.DataFrame:
        """Returns the rows so far, each with its number."""
        return _numbered(pl.concat(self._draws, how="diagonal", rechunk=True))

    def finish(self) -> DrawTable:
        table, options, draws = self.table, self.table.options, self.joined()
        self._draws.clear()
        verdict_is_named = not options.get("columns", {}).keys().isdisjoint(VALIDITY)
        checked = draws.filter(~pl.col("is_excluded"), pl.col("error").is_null())
        check_unread_columns(table, checked, verdict_is_named)
        if self._scored:
            outcomes = pl.concat(self._outcomes)
            positions = np.zeros(table.size, np.uint32)  # some rows may have joined others
            positions[draws["row"].to_numpy()] = np.arange(len(draws), dtype=np.uint32)
            table.outcomes = outcomes.hstack(
                draws.select(KEY)[positions[outcomes["row"].to_numpy()]]
            )
            if "quality" not in table.columns:  # then it is whether a draw has a valid outcome
                draws = draws.with_columns(quality=pl.col("counts").cast(pl.Float64))
        table.draws = draws.drop("is_numbered", "counts", "reply", pl.selectors.starts_with(UNREAD))
        conflicts.check_for_duplicates(table)
        table.draws = settle_missing_draws(table, options)
        return table


def _errors(rows: Rows) -> pl.Series:
    """Returns what went wrong in each row, if a failure of the machine is recorded there."""
    errors = rows.typed("error", pl.Categorical)
    names = ["status"] if rows.source.is_own else ["status", "finish_reason", "stop_reason"]
    for name in filter(rows.columns.__contains__, names):
        causes = {word: f"its {name} is {word}" for word in ("error", "abort")}
        marked = rows.typed(name, pl.Categorical, lambda text, of=causes: of.get(f"{text}".lower()))
        errors = errors.fill_null(marked)
    return errors


def _with_details(rows: Rows, draws: pl.DataFrame) -> pl.DataFrame:
    def as_json(value: object) -> str | None:
        return None if value is None else json.dumps(value)

    return draws.with_columns(
        *(rows.typed(name, kind) for name, kind in _DETAILS.items()),
        rows.typed(
            "set_measures", pl.Categorical, lambda t: as_json(parse_cell("set_measures", t))
        ),
        group=rows.typed(GROUP, pl.Categorical, lambda text: as_json(parse_label(text))),
    )


def _numbered(draws: pl.DataFrame) -> pl.DataFrame:
    """Numbers the rows that have no `draw` in their order, from 0."""
    if not draws["draw"].has_nulls():
        return draws
    # polars' window functions would keep far more memory than sorting a hash does.
    hashes = (
        draws.select("configuration", "instance", "chain", "is_numbered").hash_rows().to_numpy()
    )
    order, numbers = np.argsort(hashes, kind="stable"), np.empty(len(draws), np.uint32)
    hashes = hashes[order]
    numbers[order] = np.arange(len(draws)) - np.searchsorted(hashes, hashes)
    return draws.with_columns(pl.col("draw").fill_null(pl.Series(numbers)))
