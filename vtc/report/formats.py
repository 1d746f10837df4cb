"""Renders a table. In every format, text from users and models stays text."""

import csv
import io
import json
import re
from enum import StrEnum

from vtc.report.grid import Cell
from vtc.report.latex import as_latex
from vtc.report.table import Table
from vtc.report.text import USUAL_WIDTH, as_text
from vtc.utils.console import printable


class Format(StrEnum):
    """Names the formats that a table can be rendered in."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MD = "md"
    LATEX = "latex"

    @property
    def shows_heading(self) -> bool:
        """Tells whether the format has room for a table's heading and notes."""
        return self not in (Format.JSON, Format.CSV)


def render(
    table: Table,
    style: Format | str = Format.TABLE,
    *,
    terminal: bool = False,
    width: int = USUAL_WIDTH,
) -> str:
    """Returns a table as text. The "table" format fits `width`, and in a `terminal` it has bold."""
    match Format(style):
        case Format.TABLE:
            return as_text(table.heading, table.grid(), table.notes, width, bold=terminal)
        case Format.JSON:
            return json.dumps(table.rows, indent=1) + "\n"
        case Format.CSV:
            return _csv(table)
        case Format.MD:
            return _markdown(table)
        case Format.LATEX:
            return as_latex(table)


def _csv(table: Table) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_csv_value, table.keys()))
    writer.writerows(map(_csv_value, row.values()) for row in table.rows)
    return out.getvalue()


def _csv_value(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet would run these as formulas.
    return ("'" if value.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(value)


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", printable(text))

    def cell(each: Cell) -> str:
        return f"**{escape(each.text)}**" if each.bold else escape(each.text)

    grid = table.grid()
    lines = [
        [escape(f"{c.group}: {c.title}" if c.group else c.title) for c in grid.columns],
        ["--:" if column.numeric else "---" for column in grid.columns],
        *(map(cell, line) for line in grid.lines),
    ]
    heading = "".join(f"{escape(line)}\n\n" for line in table.heading)
    notes = "".join(f"\n{escape(line)}\n" for line in table.notes)
    return heading + "".join(f"| {' | '.join(line)} |\n" for line in lines) + notes
