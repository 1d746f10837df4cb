"""Reads a table of text with any usual separator. Cells stay text."""

import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product
from typing import NamedTuple

import polars as pl

from vtc.errors import InputError
from vtc.readers.column_names import first_step, plain_name
from vtc.readers.columns import Column
from vtc.readers.source import Batch
from vtc.utils.text_files import File, decoded, read_bytes, read_parts, with_line_feeds

MAX_TITLE_LINES = 20
_SEPARATORS = ",;\t|"
_BYTES_AT_ONCE = 1 << 20


class _Header(NamedTuple):
    line: int  # from 0
    separator: str
    names: list[str]
    key: str  # the column that every row fills


def read_csv(file: File, key: str, advice: str = "") -> Iterator[Batch]:
    """Yields the file's rows. `key` is a path that every row fills, and shows the header's line.

    `advice` tells the user what to do if no line has that key.
    """
    header = _find_header(file, plain_name(key), advice)
    frame = _cells(file, header)
    keys = Column.of(frame[header.key])
    texts = keys.texts.str.strip_chars(' "\ufeff')

    @cache
    def lines() -> list[int]:
        breaks = pl.sum_horizontal(pl.all().cast(pl.String).str.count_matches("\n"))
        earlier = (breaks + 1).cum_sum().shift(fill_value=0)
        return frame.select(earlier + header.line + 2).to_series().filter(~is_blank).to_list()

    is_blank = pl.Series(keys.where(texts == ""))
    if is_blank.any():
        is_empty = pl.all_horizontal(pl.all().cast(pl.String).str.strip_chars() == "")
        is_blank = frame.select(is_empty).to_series()
    batch = Batch(rows := frame.filter(~is_blank), lambda row: f"{file}, line {lines()[row]}")
    for row in pl.Series(keys.where(texts == header.key)).filter(~is_blank).arg_true():
        if [cell.strip(' "\ufeff') for cell in rows.row(row)][1:] == header.names[1:]:
            raise InputError(
                f"{batch.place(row)}: This is a second header, as if two files had been joined. "
                "Give them as two files, and add model=NAME if they are draws of one model."
            )
    yield batch


def _cells(file: File, header: _Header) -> pl.DataFrame:
    data = with_line_feeds(read_bytes(file))
    names = [name or f"column {number}" for number, name in enumerate(header.names, 1)]
    # If no cell starts with a quotation mark, those in the file are just text.
    is_quoted = (
        b'"' in data and re.search(f'(?:^|[\n{header.separator}])"'.encode(), data) is not None
    )
    with ThreadPoolExecutor(1) as pool:
        checked = pool.submit(_check_rows, file, data, header, is_quoted)
        try:
            return pl.read_csv(
                data,
                separator=header.separator,
                quote_char='"' if is_quoted else None,
                skip_lines=header.line,
                schema=dict.fromkeys(names, pl.Categorical()),
                truncate_ragged_lines=True,
            ).with_columns(pl.all().fill_null(""))
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{file}: This is not valid CSV: {error!s:.200}") from error
        finally:
            checked.result()


def _check_rows(file: File, data: bytes, header: _Header, is_quoted: bool) -> None:
    """Refuses a row that is not CSV, since polars would fill it up or cut it without a word."""
    comma, others = f"\\x{ord(header.separator):02x}", len(header.names) - 1
    text = rf'[^"{comma}\n]'
    # Many programs write tabs without quoting, so a stray quotation mark could join rows. A tab
    # in a later line of a cell shows that, unless it only indents the line.
    inner = r'(?:[^"\n]|"")*(?:\n\t*(?:[^"\t\n]|"")*)*' if comma == r"\x09" else '(?:[^"]|"")*'
    cell = rf'(?:"{inner}"|{text}+(?:"{text}*"{text}*)*|)' if is_quoted else rf"[^{comma}\n]*"
    rows = rf"^(?:(?:(?:{cell}{comma}){{{others}}}{cell})?[{comma} ]*(?:\n|$))*"
    stream = io.BytesIO(data)
    for _ in range(header.line + 1):
        stream.readline()
    while part := stream.read(_BYTES_AT_ONCE) + stream.readline():
        while is_quoted and part.count(b'"') % 2 and stream.tell() < len(data):
            part += stream.read(len(part)) + stream.readline()  # it ended within a cell
        lines = pl.Series([decoded(file, part)])
        if not lines.str.contains(f"{rows}$").item():
            rest = lines.str.replace(rows, "").item()
            number = data.count(b"\n", 0, stream.tell()) - rest.count("\n") + 1
            raise InputError(
                f"{file}, line {number}: This row does not have the {others + 1} cells that the "
                "header has. Each empty cell needs its separator. A cell with a separator, a line "
                "break or a quotation mark needs quotation marks, with the inner ones doubled."
            )


def _find_header(file: File, key: str, advice: str) -> _Header:
    """Finds the first line that has the key's column and at least one other."""
    lines = decoded(file, next(read_parts(file), b"")).split("\n")[:MAX_TITLE_LINES]
    wanted = {key, first_step(key)}
    for (number, line), separator in product(enumerate(lines), _SEPARATORS):
        cells = next(csv.reader([line[:100_000]], delimiter=separator), [])
        names = [cell.strip().strip('"') for cell in cells]
        if len(names) > 1 and (keys := [name for name in names if plain_name(name) in wanted]):
            for twice in (name for name in names if name and names.count(name) > 1):
                raise InputError(f"{file}: The column {twice!r:.80} is there twice. Rename one.")
            return _Header(number, separator, names, keys[0])
    raise InputError(
        f"{file}: No header has the column {key!r} and at least one other. The first line is "
        f"{lines[0]!r:.500}. {advice}".strip()
    )
