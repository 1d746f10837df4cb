"""Renders a table. In every format, text from users and models stays text."""

import csv
import io
import json
import re
from enum import StrEnum
from itertools import groupby

from vtc.report.table import Cell, Column, Table
from vtc.utils.console import printable

_PROSE_WIDTH = 42


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MD = "md"
    LATEX = "latex"

    @property
    def shows_heading(self) -> bool:
        return self not in (Format.JSON, Format.CSV)


def render(table: Table, style: Format | str = Format.TABLE, *, terminal: bool = False) -> str:
    """With `terminal`, the "table" format marks the leaders in bold."""
    match Format(style):
        case Format.TABLE:
            return _text(table, terminal)
        case Format.JSON:
            return json.dumps(table.rows, indent=1) + "\n"
        case Format.CSV:
            return _csv(table)
        case Format.MD:
            return _markdown(table)
        case Format.LATEX:
            return _latex(table)


def _text(table: Table, terminal: bool) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    grid = table.grid()
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="")
    for group, members in groupby(grid.columns, lambda column: column.group):
        for index, column in enumerate(members):
            above = [group if index == 0 else ""] if group else []
            header = Text("\n".join(map(printable, [*above, column.title])))
            width = _PROSE_WIDTH if column.prose else None
            drawn.add_column(
                header,
                justify="right" if column.numeric else "left",
                max_width=width,
                overflow="fold",
            )
    for line in grid.lines:
        drawn.add_row(*(Text(printable(c.text), style="bold" if c.bold else "") for c in line))
    # A narrow console would cut digits and names off; a long line is the lesser evil.
    console = Console(file=io.StringIO(), width=100_000, force_terminal=terminal)
    with console.capture() as captured:
        console.print(drawn)
    heading = [*map(printable, table.heading), ""] if table.heading else []
    return "".join(f"{line.rstrip()}\n" for line in [*heading, *captured.get().splitlines()])


def _csv(table: Table) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(table.keys())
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
    return heading + "".join(f"| {' | '.join(line)} |\n" for line in lines)


_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # would be arguments of \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def _latex(table: Table) -> str:
    def escape(text: str) -> str:
        return printable(text).translate(_LATEX_ESCAPES)

    def cell(each: Cell) -> str:
        return rf"\textbf{{{escape(each.text)}}}" if each.bold else escape(each.text)

    def alignment(column: Column) -> str:
        share = 0.68 / max(1, sum(each.prose for each in grid.columns))
        return rf"p{{{share:.2f}\linewidth}}" if column.prose else "r" if column.numeric else "l"

    grid = table.grid()
    groups = [
        rf"\multicolumn{{{len(list(members))}}}{{c}}{{{escape(group)}}}"
        for group, members in groupby(column.group for column in grid.columns)
    ]
    lines = [
        *(f"% {printable(line)}" for line in table.heading),
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{''.join(map(alignment, grid.columns))}}}",
        r"\toprule",
        *([" & ".join(groups) + r" \\"] if any(c.group for c in grid.columns) else []),
        " & ".join(escape(column.title) for column in grid.columns) + r" \\",
        r"\midrule",
        *(" & ".join(map(cell, line)) + r" \\" for line in grid.lines),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    text = "\n".join(lines) + "\n"
    return text if text.isascii() else f"% Not all ASCII: it may need LuaLaTeX or XeLaTeX.\n{text}"
