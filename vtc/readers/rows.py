"""One source's columns under our names, with the checks that name a row in a message."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers.cells import NESTED_FIELDS, bad_cell, parse_cell
from vtc.readers.column_names import VALIDITY, ColumnNames, plain_name
from vtc.readers.source import Column, Flags, Source
from vtc.records.draws import NOT_SCORED, REPLY_FIELDS
from vtc.utils.console import some

_MAY_BE_NESTED = (*NESTED_FIELDS, *REPLY_FIELDS, "error")


class Rows:
    def __init__(self, source: Source, names: ColumnNames) -> None:
        self.source = source
        found = source.columns(names.is_read)
        if not found:
            raise InputError(f"{source.name}: The file holds no draws.")
        self.names = list(found)
        self.size = len(next(iter(found.values())).codes)
        if source.is_release:  # where a field that is spelled otherwise is the user's own
            found = {name: column for name, column in found.items() if name == plain_name(name)}
        self.columns: dict[str, Column] = {}
        self._theirs: dict[str, str] = {}
        for name, column in found.items():
            for ours in names.ours(name):
                self._add(ours, name, column)
        self.unread = {name: found[name] for name in names.unread(found)}
        self.chosen = names.chosen.keys() & self.columns.keys()
        if self.is_exact:
            # Its outcomes are a scorer's verdict, whatever the user's own fields say.
            for name in {*VALIDITY, "outcome", "weight"} - self.chosen:
                self.columns.pop(name, None)
        else:
            for ours, theirs in names.chosen.items():
                if ours not in self.columns:
                    raise self.lacks(f"{theirs!r}, which columns.{ours}= names")

    @cached_property
    def is_exact(self) -> bool:
        """Tells whether a scorer or a reader has settled what every row earned."""
        if (
            self.source.is_exact
            or "toolchain" not in self.columns
            or "outcomes" not in self.columns
        ):
            return self.source.is_exact
        return all("scorer" in (each or {}) for each in self.parse("toolchain"))

    @property
    def has_verdicts(self) -> bool:
        return not self.columns.keys().isdisjoint(["outcome", "outcomes", NOT_SCORED, *VALIDITY])

    def parse(self, name: str, parser: Callable[[str | None], Any] | None = None) -> list[Any]:
        """Returns the value of each of a column's different texts."""
        column, values = self.columns[name], []
        texts = column.texts if self.source.is_release else column.texts.str.strip_chars(" \t\xa0")
        try:
            for text in texts.to_list():
                if parser:
                    values.append(parser(text))
                else:
                    is_text = text == "NA" and self.source.is_release
                    values.append(text if is_text else parse_cell(name, text))
        except ValueError as error:
            cause = f"{self._theirs[name]!r} is {text!r:.60}: {error}."
            is_chosen = name in self.chosen
            self.refuse(
                column.codes == len(values),
                cause if is_chosen else bad_cell(self._theirs[name], text, error),
            )
        return values

    def typed(self, name: str, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
        """Returns each row's value, which is null if the source has no such column."""
        if name not in self.columns:
            return pl.Series(name, [None], dtype).new_from_index(0, self.size)
        return self.columns[name].expand(pl.Series(name, self.parse(name), dtype))

    def where(self, name: str, holds: Callable[[Any], object]) -> Flags:
        """Flags the rows whose value in a column passes a test."""
        if name not in self.columns:
            return np.full(self.size, bool(holds(None)))
        return self.columns[name].where([bool(holds(value)) for value in self.parse(name)])

    def refuse(self, faulty: Flags, cause: str) -> None:
        """Raises an error that names the first faulty row, if there is one."""
        if faulty.any():
            raise InputError(f"{self.source.place(int(faulty.argmax()))}: {cause}")

    def lacks(self, column: str, advice: str = "") -> InputError:
        found = some(map(repr, self.names), 20)
        return InputError(
            f"{self.source.name}: The table has no column {column}. "
            f"It has {found:.1000}. {advice}".strip()
        )

    def _add(self, ours: str, theirs: str, column: Column) -> None:
        if column.is_nested and ours not in _MAY_BE_NESTED and not self.source.is_exact:
            advice = f"If they are lists of outcomes, add columns.outcomes={theirs}."
            other_advice = (
                f"Save one row for each draw, or add ignore=[{theirs}] if it means something else."
            )
            self.refuse(
                column.where(column.texts.str.contains(r"^[\[{]")),
                f"{theirs!r} is a list or an object, and a row has one {ours}. "
                + (advice if ours == "outcome" else other_advice),
            )
        if other := self.columns.get(ours):
            # Some lines of a file may spell a field in another letter case.
            first, second = (each.expand(each.texts) for each in (other, column))
            twice = (first.is_not_null() & second.is_not_null()).to_numpy()
            self.refuse(twice, f"The field '{ours}' is there twice, in two spellings. Remove one.")
            column = Column.of(first.fill_null(second))
        self.columns[ours], self._theirs[ours] = column, theirs
