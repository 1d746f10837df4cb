"""Renders a table for a notebook."""

import html
from collections.abc import Sequence

from vtc.report.grid import Column, Grid
from vtc.utils.console import printable


def as_html(heading: Sequence[str], grid: Grid, notes: Sequence[str]) -> str:
    """Returns a table as HTML, in which all text stays text."""

    def element(tag: str, text: str, column: Column | None = None, bold: bool = False) -> str:
        side = "right" if column and column.numeric else "left"
        style = f"text-align: {side}" + ("; font-weight: bold" if bold else "")
        # Notebooks would typeset the text between two dollar signs, unless each stands alone.
        escaped = html.escape(printable(text)).replace("$", "<span>$</span>")
        return f'<{tag} style="{style}">{escaped}</{tag}>'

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
    above, below = ("".join(element("p", line) for line in lines) for lines in (heading, notes))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"{above}<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>{below}"
