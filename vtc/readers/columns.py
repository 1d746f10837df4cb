"""Turns a batch's values into text, which is what a value is compared and parsed as."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from vtc.utils.jsonl import as_plain_json

Codes = NDArray[np.uint32]
Flags = NDArray[np.bool_]

_SCALARS = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
_SORTED = msgspec.json.Encoder(order="sorted")  # so that equal objects are equal text


def field_names(rows: list[dict[str, Any]] | pl.DataFrame) -> list[str]:
    """Lists the fields that some rows have, starting with those of the first."""
    if isinstance(rows, pl.DataFrame):
        return rows.columns
    return [*rows[0], *sorted(set().union(*rows).difference(rows[0]))]


def column_of(rows: list[dict[str, Any]] | pl.DataFrame, name: str) -> pl.Series:
    """Returns a field of each row as text, numbers or truth values. Lists and objects are JSON."""
    if isinstance(rows, list):
        series = _as_series(list(map(dict.get, rows, repeat(name))))
    elif (series := rows[name]).dtype.is_nested():
        codes, first_rows = group_rows([series.hash().to_numpy()])
        series = _as_series(as_plain_json(series.gather(first_rows).to_list())).gather(codes)
    elif not (series.dtype.is_numeric() or series.dtype in (pl.String, pl.Categorical, pl.Boolean)):
        series = _as_series(as_plain_json(series.to_list()))
    return series.fill_nan(None) if series.dtype.is_float() and series.is_nan().any() else series


def _as_series(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)} or {str}
    # polars holds neither a whole number past 64 bits nor half of a surrogate pair.
    with suppress(TypeError, OverflowError, UnicodeError):
        if len(kinds) == 1 and kinds <= _SCALARS.keys():
            return pl.Series(values, dtype=_SCALARS[kinds.pop()])
        if str not in kinds:
            texts = _SORTED.encode_lines(values).decode().split("\n")[:-1]
            return pl.Series(texts).replace("null", None)
    values = as_plain_json(values)
    return pl.Series(
        [v if v is None or type(v) is str else _SORTED.encode(v).decode() for v in values],
        dtype=pl.String,
    )


class Column(NamedTuple):
    """Holds a column as its different texts and each row's index among them.

    Most columns repeat themselves, so each text is parsed and checked only once.
    """

    texts: pl.Series
    codes: Codes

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

    def expand(self, values: pl.Series) -> pl.Series:
        """Turns a value for each text into a value for each row."""
        if len(values) == 1:
            return values.new_from_index(0, len(self.codes))
        return values.gather(pl.Series(self.codes))

    def where(self, holds: pl.Series | Sequence[object]) -> Flags:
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
