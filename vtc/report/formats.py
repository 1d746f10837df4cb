"""Renders a table. In every format, text from users and models stays text."""

import csv
import html
import io
import json
import re
import textwrap
from enum import StrEnum
from itertools import groupby, zip_longest

from vtc.report.table import Cell, Column, Table
from vtc.utils.console import printable

_PROSE_WIDTH = 42
_GAP = "   "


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
    """Never cuts a cell off: a line that is too long for the terminal is the lesser evil."""
    grid = table.grid()
    starts_group = [
        not n or c.group != grid.columns[n - 1].group for n, c in enumerate(grid.columns)
    ]
    headers = [
        [printable(c.group) * new] * bool(c.group) + [printable(c.title)]
        for c, new in zip(grid.columns, starts_group, strict=True)
    ]
    depth = max(map(len, headers), default=0)
    rows = [[[""] * (depth - len(header)) + header for header in headers]]
    rows += [
        [_wrapped(cell.text, c) for cell, c in zip(line, grid.columns, strict=True)]
        for line in grid.lines
    ]
    widths = [
        max(_width(part) for cell in cells for part in cell) for cells in zip(*rows, strict=True)
    ]

    def padded(text: str, index: int, bold: bool) -> str:
        space = " " * (widths[index] - _width(text))
        text = f"\x1b[1m{text}\x1b[0m" if bold and terminal else text
        return space + text if grid.columns[index].numeric else text + space

    lines = [*map(printable, table.heading), ""] if table.heading else []
    for cells, line in zip(rows, [None, *grid.lines], strict=True):
        for parts in zip_longest(*cells, fillvalue=""):
            lines.append(
                _GAP.join(padded(p, n, bool(line and line[n].bold)) for n, p in enumerate(parts))
            )
        if line is None and widths:
            lines.append("─" * len(_GAP.join(" " * width for width in widths)))
    lines += ["", *map(printable, table.notes)] if table.notes else []
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _wrapped(text: str, column: Column) -> list[str]:
    return (column.prose and textwrap.wrap(printable(text), _PROSE_WIDTH)) or [printable(text)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def as_html(table: Table) -> str:
    """Renders a table for a notebook."""

    def element(tag: str, text: str, column: Column | None = None, bold: bool = False) -> str:
        style = (
            f"text-align: {'right' if column and column.numeric else 'left'}"
            + "; font-weight: bold" * bold
        )
        # Notebooks would typeset the text between two dollar signs, unless each stands alone.
        escaped = html.escape(printable(text)).replace("$", "<span>$</span>")
        return f'<{tag} style="{style}">{escaped}</{tag}>'

    grid = table.grid()
    header = "".join(
        element("th", f"{c.group}: {c.title}" if c.group else c.title, c) for c in grid.columns
    )
    rows = (
        "".join(
            element("td", cell.text, c, cell.bold)
            for cell, c in zip(line, grid.columns, strict=True)
        )
        for line in grid.lines
    )
    heading, body = (
        "".join(element("p", line) for line in table.heading),
        "".join(f"<tr>{row}</tr>" for row in rows),
    )
    notes = "".join(element("p", line) for line in table.notes)
    return f"{heading}<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>{notes}"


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
    notes = "".join(f"\n{escape(line)}\n" for line in table.notes)
    return heading + "".join(f"| {' | '.join(line)} |\n" for line in lines) + notes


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
        *(f"% {printable(line)}" for line in table.notes),
    ]
    text = "\n".join(lines) + "\n"
    return text if text.isascii() else f"% Not all ASCII: it may need LuaLaTeX or XeLaTeX.\n{text}"
