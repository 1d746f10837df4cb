"""The rows of a table with any usual separator. Cells stay text."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from vtc.errors import InputError
from vtc.utils.jsonl import MAX_LINE_CHARACTERS, read_text

Row = dict[str, str]

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20


def read_rows(path: Path, needed: str) -> Iterator[tuple[str, int, Row]]:
    """Each after its place and the number of its part. A repeated header starts a new part."""
    lines = io.StringIO(read_text(path))
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    skipped, separator, header = _find_header(path, lines, needed)
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: the column '{twice[0]}' is there twice")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    part = 0
    try:
        for cells in reader:
            place = f"{path}, line {skipped + 1 + reader.line_num}"
            is_header = [_name(cell) for cell in cells] == header
            part += is_header
            if is_header or not "".join(cells).strip():
                continue
            if len(cells) < len(header) or "".join(cells[len(header) :]).strip():
                raise InputError(f"{place}: {len(cells)} cells, and the header has {len(header)}")
            if separator == "\t" and _swallows_rows(cells, len(header)):
                raise InputError(f"{place}: a quotation mark joins several rows into one cell")
            pairs = zip(header, cells, strict=False)
            row = {name: cell if name == "output" else cell.strip() for name, cell in pairs}
            yield place, part, row
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + 1 + reader.line_num}: {error}") from error


def _swallows_rows(cells: list[str], width: int) -> bool:
    """Many programs write tab-separated files without quoting, and a quotation mark as it is."""
    inner = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count("\t") == width - 1 and not line.startswith("\t") for line in inner)


def _find_header(path: Path, lines: Iterator[str], needed: str) -> tuple[int, str, list[str]]:
    """The first row with the column `needed`: the lines before it, its separator and its names."""
    for skipped, line in enumerate(islice(lines, _MOST_TITLE_LINES)):
        for separator in _SEPARATORS:
            names = [_name(cell.strip().strip('"')) for cell in line.split(separator)]
            if needed in names and len(names) > 1:
                return skipped, separator, names
    raise InputError(f"{path}: no header with the column '{needed}' and at least one other")


def _name(cell: str) -> str:
    return "_".join(cell.lower().split())
