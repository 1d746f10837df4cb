"""Renders a table for a paper. It needs only booktabs, and fits the text width of an article."""

import re
from collections.abc import Iterator

from vtc.report.fitting import GAP, Part, fitted, groups_of, width_of, wrap
from vtc.report.table import Cell, Column, Grid, Table
from vtc.utils.console import printable

_WIDTH = 74  # characters in \footnotesize, on a line of 345 points
_MAX_LINES = 45  # of one tabular, which cannot break across pages
_TITLES = {
    "a": "A",
    "b": "B",
    "difference": "B minus A",
    "high": "95% high",
    "k": "k",
    "lead_changes_at": "Lead changes at k",
    "low": "95% low",
    "sha256": "SHA-256",
    "temperature": "T",
    "vtc": "VTC",
}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # would be arguments of \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "±": r"$\pm$",
        "|": r"\textbar{}",
    }
)


def as_latex(table: Table) -> str:
    """Returns one tabular, or several if the table is too wide or too long for a page."""
    grid = table.for_print() if table.for_print else table.grid()
    parts = [
        part._replace(grid=part.grid._replace(columns=list(map(_readable, part.grid.columns))))
        for part in (fitted(_with_readable_titles(grid), _WIDTH) if table.rows else ())
    ]
    lines = [
        *(f"% {printable(line)}" for line in table.heading),
        r"% Needs \usepackage{booktabs}.",
        r"{\footnotesize\setlength{\tabcolsep}{3.5pt}\noindent",
        "\n\\par\\medskip\\noindent\n".join(text for part in parts for text in _tabulars(part))
        + "}",
        *(f"% {printable(line)}" for line in table.notes),
    ]
    text = "\n".join(lines) + "\n"
    return text if text.isascii() else f"% Not all ASCII: it may need LuaLaTeX or XeLaTeX.\n{text}"


def _with_readable_titles(grid: Grid) -> Grid:
    """The column of tasks keeps its name for now, since a wide table is split by it."""
    return grid._replace(columns=[c if c.title == "task" else _readable(c) for c in grid.columns])


def _readable(column: Column) -> Column:
    if not re.fullmatch("[a-z][a-z0-9_]*", column.title):
        return column
    plain = column.title.replace("_", " ").capitalize()
    return column._replace(title=_TITLES.get(column.title, plain))


def _tabulars(part: Part) -> Iterator[str]:
    columns, lines = part.grid
    layout = "".join(_alignment(part, index) for index in range(len(columns)))
    head = [r"\toprule"]
    if any(column.group for column in columns):
        groups = groups_of(columns)
        spans = (rf"\multicolumn{{{len(members)}}}{{c}}{{{_escape(g)}}}" for g, members in groups)
        rules = (rf"\cmidrule(lr){{{m[0] + 1}-{m[-1] + 1}}}" for group, m in groups if group)
        head += [" & ".join(spans) + r" \\", "".join(rules)]
    head += [" & ".join(map(_title, columns, part.widths)) + r" \\", r"\midrule"]
    foot = [r"\bottomrule"]
    if part.shared:
        width = min(1, max(0.4, sum(each + GAP for each in part.widths) / _WIDTH)) * 0.96
        note = _escape(part.shared[0].upper() + part.shared[1:])
        foot.append(rf"\multicolumn{{{len(columns)}}}{{p{{{width:.2f}\linewidth}}}}{{{note}}} \\")
    for start in range(0, len(lines), _MAX_LINES):
        body = (
            " & ".join(map(_cell, line, columns)) + r" \\" for line in lines[start:][:_MAX_LINES]
        )
        yield "\n".join([rf"\begin{{tabular}}{{{layout}}}", *head, *body, *foot, r"\end{tabular}"])


def _alignment(part: Part, index: int) -> str:
    """A column's numbers have equally many decimals, so aligning them right aligns their points."""
    if part.grid.columns[index].numeric:
        return "r"
    if all(width_of(line[index].text) <= part.widths[index] for line in part.grid.lines):
        return "l"
    return rf"p{{{part.widths[index] / _WIDTH:.3f}\linewidth}}"


def _title(column: Column, width: int) -> str:
    if not column.numeric or len(lines := wrap(column.title, width)) == 1:
        return _escape(column.title)
    stacked = r"\\".join(map(_escape, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stacked}\end{{tabular}}"


def _cell(cell: Cell, column: Column) -> str:
    text = _escape(cell.text)
    if column.numeric:
        text = re.sub(r"-(?=\d)", "$-$", text)
    else:  # a long name or checksum may have to break
        text = re.sub(r"(\\_|/|[0-9a-f]{8})(?=\S{8})", r"\1\\allowbreak{}", text)
    # Unlike \textbf's, these digits are as wide as the others, so the points stay aligned.
    return rf"{{\fontseries{{b}}\selectfont {text}}}" if cell.bold else text


def _escape(text: str) -> str:
    # Two hyphens would become a dash, and some pairs of marks a Spanish one.
    return re.sub(r"(?<=[-!?`'])(?=[-`'])", "{}", printable(text).translate(_ESCAPES))
