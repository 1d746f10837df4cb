"""Reads one source into columns under our names, with the checks that name a row in a message."""

from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import polars as pl

from vtc.errors import InputError
from vtc.readers.cells import as_nested, bad_cell, parse_cell
from vtc.readers.column_names import VERDICTS, ColumnNames
from vtc.readers.columns import Column, Flags, column_of, field_names
from vtc.readers.paths import leaves, rows_at_paths
from vtc.readers.source import Batch, Source, in_batches
from vtc.readers.unread_columns import UNREAD, unread_parts
from vtc.settings.options import LoadOptions
from vtc.thinking import OPENING_TAG
from vtc.utils.console import some, tracked

MAX_FIELDS = 1000
# No number depends on these of our fields. The first two could be a user's label by another name.
_UNREAD = {"generator", "environment"}
_SKIPPED = {*_UNREAD, "trace", "answer"}


class Rows:
    """Holds one source's columns under our names."""

    def __init__(self, source: Source, options: LoadOptions, kept: IO[bytes] | None) -> None:
        self.source, self.names = source, ColumnNames(source, options)
        self.theirs: dict[str, str] = {}
        """The source's name for each of our columns that it has, and for each unread one."""
        batches = source.batches
        if any("." in path or "[]" in path for path in self.names.paths.values()):
            batches = in_batches(rows_at_paths(source, self.names))
        parts = []
        description = f"Reading {Path(source.name).name}"
        for batch in tracked(batches, description, None, "rows", lambda each: len(each.rows)):
            source.note(batch, kept)
            parts.append((len(batch.rows), self._read(batch)))
        if not parts:
            raise InputError(f"{source.name}: The file holds no draws.")
        self.size = source.size
        # Our own files may lie beside those that the paths are for, and a file may lack a label.
        for ours, path in () if source.is_own else options.get("columns", {}).items():
            if ours in self.names.chosen and ours not in self.theirs:
                raise lacks(source, f"{path!r}, which columns.{ours}= names")
        found = {name: _joined(name, parts) for name in self.theirs if name not in _SKIPPED}
        self.replies = found.pop("output", None)
        """A hash of each row's reply, which is null if it has none."""
        self.unread = [found.pop(n).alias(n) for n in list(found) if n.startswith(UNREAD)]
        self.columns = {name: Column.of(series) for name, series in found.items()}

    @property
    def has_verdicts(self) -> bool:
        return not VERDICTS.isdisjoint(self.columns)

    def parse(self, name: str, parser: Callable[[str | None], Any] | None = None) -> list[Any]:
        """Returns the value of each of a column's different texts."""
        column, values, is_own = self.columns[name], [], self.source.is_own
        try:
            for text in (
                column.texts if is_own else column.texts.str.strip_chars(" \t\xa0")
            ).to_list():
                values.append(parser(text) if parser else parse_cell(name, text, is_own))
        except ValueError as error:
            cause = bad_cell(self.theirs[name], text, error, name in self.names.chosen)
            self.refuse(column.codes == len(values), cause)
        return values

    def typed(self, name: str, dtype: Any, parser: Any = None) -> pl.Series:
        """Returns each row's value, which is null if the source has no such column."""
        if name not in self.columns:
            return pl.Series(name, [None], dtype).new_from_index(0, self.size)
        return self.columns[name].expand(pl.Series(name, self.parse(name, parser), dtype))

    def refuse(self, faulty: Flags | pl.Series, cause: str) -> None:
        """Raises an error that names the first faulty row, if there is one."""
        if faulty.any():
            raise InputError(f"{self.source.place(pl.Series(faulty).arg_true()[0])}: {cause}")

    def _read(self, batch: Batch) -> dict[str, pl.Series]:
        """Returns a batch's columns under our names, and what the checks need of the others."""
        found: dict[str, pl.Series] = {}
        for name in field_names(batch.rows):
            ours = self.names.ours(name)
            self.theirs |= dict.fromkeys(ours, name)
            if _UNREAD.issuperset(ours) and self.names.is_unread(name):
                for path, series in unread_parts(name, column_of(batch.rows, name), self.names):
                    self.theirs[UNREAD + path], found[UNREAD + path] = path, series
            for each in set(ours) - _SKIPPED:
                series = column_of(batch.rows, name)
                if each in found:  # some lines may spell a field in another letter case
                    series, other = series.cast(pl.String), found[each].cast(pl.String)
                    for row in (series != other).arg_true().head(1):
                        raise InputError(
                            f"{batch.place(row)}: The field {each!r} is there twice, once as "
                            f"{name!r}. Choose one with columns.{each}=NAME."
                        )
                    series = series.fill_null(other)
                found[each] = series
            if len(self.theirs) > MAX_FIELDS:
                raise InputError(
                    f"{self.source.name}: At {name!r:.80}, the file has over {MAX_FIELDS:,} "
                    "different fields, which is the limit. Leave some unread with ignore=[NAME]."
                )
        return {name: _compact(name, series) for name, series in found.items()}


def lacks(source: Source, column: str, advice: str = "") -> InputError:
    """Returns the error for a missing column, which lists the paths that the first row has."""
    fields = {name: as_nested(value) for name, value in source.first_row.items()}
    paths = some(dict.fromkeys(repr(path) for path, _ in leaves("", fields)), 60)
    message = f"{source.name}: The table has no column {column}. It has {paths:.3000}. {advice}"
    return InputError(message.strip())


def _compact(name: str, series: pl.Series) -> pl.Series:
    """Keeps each different text once. A reply becomes a hash that its scored copy has too."""
    if name == "output":
        text = pl.lit(series).cast(pl.String).str.strip_prefix(OPENING_TAG)
        return pl.select(pl.when(text.is_not_null()).then(text.hash())).to_series()
    return series.cast(pl.Categorical) if series.dtype == pl.String else series


def _joined(name: str, parts: list[tuple[int, dict[str, pl.Series]]]) -> pl.Series:
    """Joins a column's batches, as text if their types differ."""
    kinds = {part[name].dtype for _, part in parts if name in part}
    dtype = kinds.pop() if len(kinds) == 1 else pl.String
    return pl.concat(
        part.pop(name).cast(dtype) if name in part else pl.Series([None] * size, dtype=dtype)
        for size, part in parts
    )
