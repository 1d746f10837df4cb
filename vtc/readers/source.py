"""Defines what every format is read as: batches of rows, which can be read once."""

import pickle
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

import polars as pl

from vtc.utils.jsonl import PlacedObjects, as_plain_json

Fields = dict[str, Any]
Place = Callable[[int], str]
"""Gives the words that name a row in a message, such as "a.csv, line 7"."""

_ROWS_IN_A_BATCH = 2000


class Batch(NamedTuple):
    """Holds some rows, as JSON objects or as a frame."""

    rows: list[Fields] | pl.DataFrame
    place: Place

    def objects(self) -> Iterator[tuple[str, Fields]]:
        """Yields each row as a JSON object, after its place."""
        rows: Any = self.rows
        if isinstance(rows, pl.DataFrame):
            parts = rows.iter_slices(_ROWS_IN_A_BATCH)
            rows = chain.from_iterable(as_plain_json(part.to_dicts()) for part in parts)
        return ((self.place(index), fields) for index, fields in enumerate(rows))


@dataclass(kw_only=True)
class Source:
    """Stands for one file, or for one table in memory."""

    name: str
    batches: Iterator[Batch]
    default_model: str = ""
    files: list[Path] = field(default_factory=list)
    is_own: bool = False
    """Whether the rows are vtc's own records, which are taken exactly as they are."""
    is_release: bool = False
    is_csv: bool = False
    """Whether every value is text, even one that stands for a list."""
    paths: dict[str, str] = field(default_factory=dict)
    """Where a format that vtc knows has our columns, as `columns.NAME=` would say it."""

    def __post_init__(self) -> None:
        self.batches = (batch for batch in self.batches if len(batch.rows))
        first = list(islice(self.batches, 1))
        self.first_row = next(Batch(first[0].rows[:1], str).objects())[1] if first else {}
        self.batches = chain(iter(first), self.batches)
        self.size = 0  # the rows that have been noted
        self._noted: list[tuple[int, Place, int]] = []

    def objects(self) -> PlacedObjects:
        """Yields each row after its place. This uses the source up."""
        return chain.from_iterable(map(Batch.objects, self.batches))

    def note(self, batch: Batch, kept: IO[bytes] | None) -> None:
        """Remembers where a batch's rows stand, and adds them to the temporary file `kept`."""
        self._noted.append((self.size, batch.place, kept.tell() if kept else 0))
        self.size += len(batch.rows)
        if kept:
            pickle.dump(batch.rows, kept)

    def place(self, row: int) -> str:
        """Returns the words that name one of the noted rows in a message."""
        first, place, _ = self._noted[bisect_right(self._noted, row, key=itemgetter(0)) - 1]
        return place(row - first)

    def kept_objects(self, kept: IO[bytes]) -> PlacedObjects:
        """Yields the noted rows again, without going back to the input."""
        for _, place, position in self._noted:
            kept.seek(position)
            yield from Batch(pickle.load(kept), place).objects()


def in_batches(placed: PlacedObjects) -> Iterator[Batch]:
    """Gathers rows that come one at a time."""
    remaining = iter(placed)
    while part := list(islice(remaining, _ROWS_IN_A_BATCH)):
        yield Batch([row for _, row in part], [place for place, _ in part].__getitem__)
