"""Reads a polars DataFrame or a Parquet file, and turns a pandas DataFrame into rows."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from vtc.errors import InputError
from vtc.readers.json_rows import as_json
from vtc.readers.source import Column, Source, group_rows
from vtc.utils.jsonl import PlacedObjects
from vtc.utils.text_files import File, opened


@dataclass(kw_only=True)
class Frame(Source):
    frame: pl.DataFrame

    def objects(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for row, fields in enumerate(self.frame.iter_rows(named=True)):
            yield self.place(row), json.loads(as_json(fields))

    def columns(self, is_read: Callable[[str], bool]) -> dict[str, Column]:
        columns = {series.name: _as_column(series) for series in self.frame if len(series)}
        return {
            name: c._replace(texts=c.texts.fill_null("")) if is_read(name) else c
            for name, c in columns.items()
        }

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"


def read_parquet(file: File) -> pl.DataFrame:
    try:
        with opened(file) as raw:
            return pl.read_parquet(raw)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{file}: This is not a readable Parquet file: {error!s:.200}") from error


def pandas_rows(name: str, frame: Any) -> PlacedObjects:
    """Yields the rows of a pandas DataFrame, which polars could take only with pyarrow."""
    if named := [each for each in frame.index.names if each is not None and each not in frame]:
        frame = frame.reset_index(named)
    if frame.columns.has_duplicates:
        raise InputError(
            f"{name}: The column {frame.columns[frame.columns.duplicated()][0]!r} is there twice. "
            "Rename or remove one."
        )
    names = list(map(str, frame.columns))
    for number, values in enumerate(zip(*(v.tolist() for _, v in frame.items()), strict=True), 1):
        yield f"{name}, row {number}", dict(zip(names, values, strict=True))


def _as_column(series: pl.Series) -> Column:
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if series.dtype in (pl.String, pl.Categorical, pl.Boolean) or series.dtype.is_numeric():
        return Column.of(series)
    if series.dtype in (pl.Enum, pl.Null):
        return _as_column(series.cast(pl.String))
    if series.dtype == pl.Object:
        texts = ["" if each is None else as_json(each).decode() for each in series]
        return Column.of(pl.Series(texts))._replace(is_nested=True)
    codes, first_rows = group_rows([series.hash().to_numpy()])
    values = series.gather(first_rows).to_list()
    texts = ["" if value is None else as_json(value).decode() for value in values]
    return Column(pl.Series(texts), codes, series.dtype.is_nested())
