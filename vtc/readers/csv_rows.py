"""Reads a table of text with any usual separator. Cells stay text."""

import csv
import io
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers.column_names import plain_name
from vtc.readers.source import Column, Source
from vtc.utils import text_files
from vtc.utils.text_files import (
    File,
    decoded,
    is_compressed,
    opened,
    read_bytes,
    read_parts,
    read_text,
)

MAX_TITLE_LINES = 20
_BYTES_IN_A_PART = 1 << 20  # so that a part stays in the processor's cache
_SEPARATORS = ",;\t|"


class _Header(NamedTuple):
    line: int  # from 0
    separator: str
    names: list[str]


@dataclass(kw_only=True)
class Csv(Source):
    file: File
    key: str
    """A column that every row fills. It shows which line is the header."""

    def objects(self) -> Iterator[tuple[str, dict[str, str]]]:
        header = self._header()
        csv.field_size_limit(text_files.MAX_LINE_BYTES)
        lines = islice(io.StringIO(read_text(self.file)), header.line + 1, None)
        reader = csv.reader(lines, delimiter=header.separator, strict=True)
        width, count, restarts = len(header.names), 0, []
        try:
            for cells in reader:
                place = f"{self.name}, line {header.line + 1 + reader.line_num}"
                if [cell.strip().lstrip("\ufeff") for cell in cells] == header.names:
                    restarts.append(count)
                elif "".join(cells).strip():
                    _check_cells(cells, width, header.separator, place)
                    yield place, dict(zip(header.names, cells, strict=False))
                    count += 1
        except csv.Error as error:
            line = header.line + 1 + reader.line_num
            raise InputError(
                f"{self.name}, line {line}: This is not valid CSV: {error}."
            ) from error
        self.restarts = restarts

    def columns(self, is_read: Callable[[str], bool]) -> dict[str, Column]:
        header = self._header()
        if regular := self._regular_columns(header):
            return regular
        cells = zip(*(row.values() for _, row in self.objects()), strict=True)
        named = zip(dict.fromkeys(header.names), cells, strict=False)
        return {name: Column.of(pl.Series(values, dtype=pl.String)) for name, values in named}

    def _header(self) -> _Header:
        """Finds the first line that has the key column and at least one other."""
        lines = decoded(self.file, next(read_parts(self.file), b"")).split("\n")[:MAX_TITLE_LINES]
        candidates = (
            _Header(number, separator, [cell.strip().strip('"') for cell in cells])
            for number, line in enumerate(lines)
            for separator in _SEPARATORS
            for cells in csv.reader([line[:100_000]], delimiter=separator)
        )
        header = next(
            (h for h in candidates if h.names[1:] and self.key in map(plain_name, h.names)), None
        )
        if header is None:
            raise InputError(
                f"{self.name}: No header has the column {self.key!r} and at least one other. The "
                f"first line is {lines[0]!r:.200}. Name the column of the prompt's id with "
                "columns.instance=NAME."
            )
        if twice := [name for name in header.names if name and header.names.count(name) > 1]:
            raise InputError(
                f"{self.name}: The column {twice[0]!r:.80} is there twice. Rename or remove one."
            )
        return header

    def _regular_columns(self, header: _Header) -> dict[str, Column] | None:
        """Reads a file with polars, unless it has a row that polars would take without a word."""
        if header.line:
            return None
        key = [plain_name(name) for name in header.names].index(self.key)
        schema = {str(index): pl.Categorical() for index in range(len(header.names))}
        with opened(self.file) as raw:
            is_small = os.fstat(raw.fileno()).st_size <= text_files.MAX_DOCUMENT_BYTES
            data = raw if is_small and not is_compressed(self.file) else read_bytes(self.file)
            try:
                frame = pl.read_csv(data, separator=header.separator, schema=schema)
            except pl.exceptions.PolarsError:
                return None
            raw.seek(0)
            with ThreadPoolExecutor() as pool:
                counting = pool.submit(
                    _count_separators,
                    io.BytesIO(data) if isinstance(data, bytes) else raw,
                    header.separator,
                )
                columns = [
                    each._replace(texts=each.texts.fill_null(""))
                    for each in pool.map(Column.of, frame)
                ]
        if (
            counting.result() != _expected_separators(columns, header)
            or columns[key].texts.str.strip_chars().is_in(["", header.names[key]]).any()
        ):
            return None
        return {
            name: each._replace(texts=each.texts.str.replace_all("\r\n", "\n", literal=True))
            for name, each in zip(header.names, columns, strict=True)
        }


def _expected_separators(columns: list[Column], header: _Header) -> int | None:
    """Returns how many separators the file has if no row is short, or None for a doubtful cell."""
    rows, separator = len(columns[0].codes), header.separator
    expected = (rows + 1) * (len(columns) - 1) + "".join(header.names).count(separator)
    for texts, codes, _ in columns:
        # Python takes a lone CR for a line break, and a tab in a cell is often a joined row.
        if not rows or texts.str.contains("\r(?:[^\n]|$)" + "|\t" * (separator == "\t")).any():
            return None
        if (counts := texts.str.count_matches(separator, literal=True).to_numpy()).any():
            expected += int(counts[codes].sum(dtype=np.int64))
    return expected


def _count_separators(file: IO[bytes], separator: str) -> int:
    """Gives -1 unless every quotation mark opens or closes a whole cell, or is a doubled one."""
    separators = quotes = 0
    beside_a_cell = list(f'{separator}"\r\n'.encode())
    while part := file.read(_BYTES_IN_A_PART) + file.readline():
        octets = np.frombuffer(part.removeprefix(BOM_UTF8), np.uint8)
        separators += int(np.count_nonzero(octets == ord(separator)))
        marks = np.flatnonzero(octets == ord('"'))
        outside = np.concatenate([marks[quotes % 2 :: 2] - 1, marks[1 - quotes % 2 :: 2] + 1])
        if not np.isin(octets.take(outside, mode="clip"), beside_a_cell).all():
            return -1
        quotes += len(marks)
    return -1 if quotes % 2 else separators


def _check_cells(cells: list[str], width: int, separator: str, place: str) -> None:
    if len(cells) < width or "".join(cells[width:]).strip():
        raise InputError(
            f"{place}: This row has {len(cells)} cells, and the header has {width}. Each empty "
            "cell needs its separator, and a cell that holds one needs quotation marks."
        )
    # Many programs write tab-separated files without quoting, and a quotation mark as it is.
    inner = (line for cell in cells for line in cell.split("\n")[1:]) if separator == "\t" else ()
    if any(line.count("\t") == width - 1 and not line.startswith("\t") for line in inner):
        raise InputError(
            f"{place}: A quotation mark joins several rows into one cell. Close it, or write it "
            "twice if it is part of the text."
        )
