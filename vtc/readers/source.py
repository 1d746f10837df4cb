"""What a format's reader provides: the same rows as JSON objects and as columns of text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vtc.utils.jsonl import PlacedObjects

Codes = NDArray[np.uint32]
Flags = NDArray[np.bool_]


class Column(NamedTuple):
    """A column as its few different texts and each row's index among them.

    Most columns repeat themselves, so each text is parsed and checked only once. A text is empty
    for an empty cell or a null, and None where a row lacks the field or has a null for its reply.
    """

    texts: pl.Series
    codes: Codes
    is_nested: bool = False  # whether the format itself says that it holds lists or objects

    @classmethod
    def of(cls, series: pl.Series) -> Self:
        """Encodes text, numbers or truth values."""
        if series.dtype not in (pl.String, pl.Categorical):
            distinct = series.unique().sort()
            return cls(distinct.cast(pl.String), distinct.search_sorted(series).to_numpy())
        series = series.cast(pl.Categorical)
        distinct = series.unique()
        for_null = int(distinct.to_physical().max() or 0) + 1  # type: ignore[arg-type]
        index = np.zeros(for_null + 1, np.uint32)
        index[distinct.to_physical().fill_null(for_null).to_numpy()] = np.arange(len(distinct))
        return cls(
            distinct.cast(pl.String), index[series.to_physical().fill_null(for_null).to_numpy()]
        )

    def text(self, row: int) -> str | None:
        return self.texts.item(int(self.codes[row]))  # type: ignore[no-any-return]

    def expand(self, values: pl.Series) -> pl.Series:
        """Turns a value for each text into a value for each row."""
        if len(values) == 1:
            return values.new_from_index(0, len(self.codes))
        return values.gather(pl.Series(self.codes))

    def where(self, holds: pl.Series | Sequence[bool]) -> Flags:
        """Turns a flag for each text into a flag for each row."""
        flags = pl.Series(holds, dtype=pl.Boolean).fill_null(False).to_numpy()
        return flags[self.codes] if flags.any() else np.zeros(len(self.codes), bool)


def group_rows(columns: Iterable[NDArray[np.unsignedinteger]]) -> tuple[Codes, NDArray[np.intp]]:
    """Numbers the different rows of some columns. Returns each row's number, and the first rows."""
    first, *others = columns
    # Neighbours are mostly equal, so only the start of each run is looked up.
    changes = np.ones(len(first), bool)
    changes[1:] = first[1:] != first[:-1]
    for codes in others:
        changes[1:] |= codes[1:] != codes[:-1]
    starts = np.flatnonzero(changes)
    heads = pl.DataFrame([codes[starts] for codes in (first, *others)], orient="col")
    earliest = heads.with_row_index().select(pl.col("index").first().over(heads.columns))
    is_new = (indices := earliest.to_series().to_numpy()) == np.arange(len(starts))
    numbers = (np.cumsum(is_new, dtype=np.uint32) - np.uint32(1))[indices]
    return np.repeat(numbers, np.diff(starts, append=len(first))), starts[is_new]


@dataclass(kw_only=True)
class Source(ABC):
    """The rows of one file or one table in memory."""

    name: str
    default_model: str = ""
    is_exact: bool = False
    """Whether a reader or a release has settled what each row earned, so nothing is a guess."""
    is_release: bool = False
    is_batch: bool = False
    paths: list[Path] = field(default_factory=list)
    restarts: list[int] = field(default_factory=list)
    """The rows that follow a repeated header, where two files were joined."""

    @abstractmethod
    def objects(self) -> PlacedObjects:
        """Yields each row whole. It can be called more than once."""

    @abstractmethod
    def columns(self, is_read: Callable[[str], bool]) -> dict[str, Column]:
        """Returns the same rows as columns. Long text in those not read may become its hash."""

    def place(self, row: int) -> str:
        """Names a row in a message. Looking it up only when needed keeps reading quick."""
        return next(islice(self.objects(), row, None))[0]
