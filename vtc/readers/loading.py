"""Builds the table of draws from its sources."""

import json
from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers import conflicts, labels
from vtc.readers.column_names import ColumnNames
from vtc.readers.exclusions import check_all_have_verdicts, check_exclusions, excluded_rows
from vtc.readers.inputs import Data, open_sources
from vtc.readers.missing_draws import settle_missing_draws
from vtc.readers.outcomes import read_outcomes
from vtc.readers.rows import Rows
from vtc.readers.table import KEY, DrawTable
from vtc.readers.unread_columns import check_unread_labels, check_unread_verdicts
from vtc.records.draws import DEFAULT_EDITION, OUTCOMES
from vtc.settings.options import LabelOptions, LoadOptions, ScoredOptions
from vtc.utils.console import tracked

_DETAILS: dict[str, type[pl.DataType]] = {
    "instance_fingerprint": pl.Categorical,
    "status": pl.Categorical,
    "quality": pl.Float64,
    "output_tokens": pl.Int64,
    "failed_self_test": pl.Categorical,
}
_SERVER_FAILURES = ("error", "abort")


def load(data: Data, options: ScoredOptions | None = None) -> DrawTable:
    """Reads scored draws, and refuses any that would give a wrong number.

    Files of raw draws may come along, as in the output of `generate`, if each draw has a score.
    """
    return load_each([data], options)[0]


def load_each(sides: Sequence[Data], options: ScoredOptions | None = None) -> list[DrawTable]:
    """Reads a table for each side of a comparison. An excluded instance may be on only one."""
    chosen = cast(LoadOptions, dict(options or {}))
    tables = [_load(data, chosen) for data in sides]
    check_exclusions(chosen, *tables)
    return tables


def _load(data: Data, chosen: LoadOptions) -> DrawTable:
    names = ColumnNames(chosen)
    scored, raw = _Builder(chosen, scored=True), _Builder(chosen, scored=False)
    sources = open_sources(data, chosen, scored=True)
    for source in tracked(sources, "Reading", len(sources), "files"):
        rows = Rows(source, names)
        is_raw = (
            len(sources) > 1 and not rows.has_verdicts and {"task", "output"} <= rows.columns.keys()
        )
        (raw if is_raw else scored).add(rows)
    if raw.table.sources:
        _check_all_are_scored(raw, scored)

    table = scored.finish()
    conflicts.check_fingerprints(table)
    table.outcomes = conflicts.with_one_weight_each(table)
    conflicts.check_rivals(table)
    return table


def load_replies(data: Data, options: LabelOptions | None = None) -> DrawTable:
    """Reads draws that are to be scored, under the same rules. Scores in them are left unread."""
    chosen = cast(LoadOptions, dict(options or {}))
    chosen.setdefault("edition", DEFAULT_EDITION)
    builder = _Builder(chosen, scored=False)
    for source in open_sources(data, chosen, scored=False):
        builder.add(Rows(source, ColumnNames(chosen)))
    check_exclusions(chosen, table := builder.finish())
    return table


class _Builder:
    def __init__(self, options: LoadOptions, *, scored: bool) -> None:
        self.table = DrawTable(names=ColumnNames(options))
        self._options, self._scored = options, scored
        self._draws: list[pl.DataFrame] = []
        self._outcomes: list[pl.DataFrame] = []
        self._replies: list[pl.DataFrame] = []
        self._excluded: list[pl.Series] = []
        self._size = 0
        self._states_quality = False
        self._has_joined_rows = False  # which leaves no duplicate within a source

    def add(self, rows: Rows) -> None:
        table, options = self.table, self._options
        instances = labels.read_instances(rows, options)
        configurations = labels.read_configurations(rows, table, options, scored=self._scored)
        if not rows.is_exact:
            check_unread_labels(rows, configurations)
        draws = pl.DataFrame({"configuration": configurations, "instance": instances})
        draws = labels.with_draw_numbers(rows, draws.with_row_index("row"), table)
        draws = draws.with_columns(error=self._errors(rows))
        excluded = excluded_rows(draws, table, options)
        errors = draws["error"].is_not_null().to_numpy() | excluded
        shifted = pl.col("row") + self._size
        if replies := rows.columns.get("output"):
            self._replies.append(
                draws.select(
                    shifted, *KEY, reply=replies.expand(replies.texts.fill_null("").hash())
                ).filter(~excluded)
            )

        if self._scored:
            check_all_have_verdicts(rows, draws, excluded)
            draws = draws.with_columns(
                *(rows.typed(name, kind) for name, kind in _DETAILS.items()),
                set_measures=_set_measures(rows),
            )
            outcomes, earned = read_outcomes(rows, errors, options)
            if not rows.is_exact:
                check_unread_verdicts(rows, earned)
            outcomes = outcomes.hstack(draws.select(KEY)[outcomes["row"]])
            if "outcome" in rows.columns and "draw" in rows.columns:
                draws, outcomes = conflicts.join_rows(rows, draws, outcomes)
                self._has_joined_rows = True
            self._states_quality |= rows.is_exact or "quality" in rows.columns
            self._outcomes.append(outcomes.with_columns(shifted))
        else:
            if replies is None and not errors.all():
                raise rows.lacks(
                    "'output'", "Name the column of the replies with columns.output=NAME."
                )
            draws = draws.with_columns(
                status=pl.lit(None, pl.Categorical), quality=pl.lit(None, pl.Float64)
            )
        self._excluded.append(pl.Series(excluded).gather(draws["row"]))
        self._draws.append(draws.with_columns(shifted))
        rows.source.is_exact = rows.is_exact
        table.sources.append(rows.source)
        table.first_rows.append(self._size)
        self._size += rows.size

    def finish(self) -> DrawTable:
        table = self.table
        table.draws, left_out = pl.concat(self._draws), pl.DataFrame()
        if (excluded := pl.concat(self._excluded)).any():
            table.draws, left_out = table.draws.filter(~excluded), table.draws.filter(excluded)
        if table.draws.is_empty():
            check_exclusions(self._options, table)  # which says why
        if self._scored:
            table.outcomes = pl.concat(self._outcomes)
            if not self._states_quality:  # then it is whether a draw has a valid outcome
                earning = table.outcomes.filter(pl.col("unit") == OUTCOMES)["row"].to_numpy()
                quality = np.zeros(self._size)
                quality[earning] = 1
                table.draws = table.draws.with_columns(
                    quality=quality[table.draws["row"].to_numpy()]
                )
        if not (len(table.sources) == 1 and self._has_joined_rows):
            conflicts.check_for_duplicates(table)
        table.draws = settle_missing_draws(table, left_out, self._options)
        return table

    def replies(self) -> pl.DataFrame:
        """Returns each draw's key and reply, without its edition, which scoring may fill in."""
        names = pl.Series(
            [repr(each._replace(edition=None)) for each in self.table.configurations]
        ).hash()
        replies = pl.concat(self._replies)
        return replies.with_columns(configuration=names.gather(replies["configuration"]))

    def _errors(self, rows: Rows) -> pl.Series:
        """Returns what went wrong in each row, if a failure of the machine is recorded there."""
        errors = rows.typed("error", pl.Categorical)
        marks: dict[str, tuple[str, ...]] = {"status": ("error",)}
        if not rows.is_exact:
            marks |= dict.fromkeys(("finish_reason", "stop_reason"), _SERVER_FAILURES)
        for name in marks.keys() & rows.columns.keys():
            causes = [
                f"its {name} is {v}" if str(v).lower() in marks[name] else None
                for v in rows.parse(name)
            ]
            if any(causes):
                errors = errors.fill_null(
                    rows.columns[name].expand(pl.Series(causes, dtype=pl.Categorical))
                )
        if not self._scored and (replies := rows.columns.get("output")):
            absent = pl.Series(replies.where(replies.texts.is_null()))
            errors = errors.fill_null(
                absent.replace_strict(
                    {True: "it has no reply"}, default=None, return_dtype=pl.Categorical
                )
            )
        return errors


def _set_measures(rows: Rows) -> pl.Series:
    if "set_measures" not in rows.columns:
        return rows.typed("set_measures", pl.Categorical)
    texts = [json.dumps(each) if each else None for each in rows.parse("set_measures")]
    return rows.columns["set_measures"].expand(pl.Series(texts, dtype=pl.Categorical))


def _check_all_are_scored(raw: _Builder, scored: _Builder) -> None:
    unscored = raw.replies()
    if scored._replies:
        unscored = unscored.join(scored.replies(), [*KEY, "reply"], "anti", nulls_equal=True)
    for row in unscored["row"].sort().head(1):
        raise InputError(
            f"{raw.table.place(row)}: This draw has no score. Run `vtc score` on it first. If it "
            "was scored under other labels, name only the scored files."
        )
