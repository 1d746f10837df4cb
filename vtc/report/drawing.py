"""Provides what all figures share. Colour only repeats what a marker says."""

import io
import textwrap
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D

from vtc.errors import InputError
from vtc.report.grid import Row
from vtc.report.series import BASELINE_COLOUR, COLOURS, MAX_PANELS, Series, look_of
from vtc.utils.atomic import write_bytes
from vtc.utils.console import counted, printable

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.hashsalt": "vtc",  # the same ids, and so the same bytes
    "pdf.fonttype": 42,  # embeds TrueType fonts, as publishers ask
    "svg.fonttype": "path",  # embeds the outlines of the letters
}
_WITHOUT_DATES: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
# In inches, as in the two-column styles of ACL, ICML and most journals.
COLUMN_WIDTH, PAGE_WIDTH = 3.25, 6.75
PANEL_HEIGHT = 2.2
GREY = "0.72"
_KEY_LINE_HEIGHT = 0.135
MAX_LINE_LENGTH = 42
_style_lock = threading.RLock()  # matplotlib has one set of settings for all threads


class NotebookFigure(Figure):
    """A notebook shows this kind of figure even if pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        return as_bytes(self, "png")


@contextmanager
def figure_style() -> Iterator[None]:
    """Sets our style of figures, so that the user's matplotlibrc changes nothing."""
    with _style_lock, matplotlib.style.context(["default", _STYLE]):
        yield


def as_bytes(figure: Figure, kind: str) -> bytes:
    """Returns a figure as "pdf", "svg" or "png", with the same bytes each time."""
    if kind not in _WITHOUT_DATES:
        raise InputError(f"A figure's name must end in .{', .'.join(_WITHOUT_DATES)}.")
    with figure_style():
        figure.savefig(out := io.BytesIO(), format=kind, metadata=_WITHOUT_DATES[kind])
    return out.getvalue()


def save(figure: Figure, paths: Sequence[Path]) -> None:
    """Writes a figure to each path, in the format that the path's ending names."""
    for path in paths:
        write_bytes(path, as_bytes(figure, path.suffix[1:].lower()))
        with _style_lock, matplotlib.style.context("default"):
            figure.set_layout_engine(None)  # the layout is found, and is half of the work


def panels(
    groups: Collection[tuple[str, list[Row]]], height: float = PANEL_HEIGHT, most_columns: int = 3
) -> tuple[Figure, list[tuple[Axes, list[Row]]]]:
    """Returns a figure with a panel for each named group of rows, and each panel with its rows.

    `height` is a panel's, in inches. One panel is as wide as a column of a paper, and is named by
    the user's caption. Several are as wide as its page, and have their names as titles.
    """
    if (count := len(groups)) > MAX_PANELS:
        raise InputError(
            f"A figure has at most {MAX_PANELS} panels, not {count}. Plot fewer tasks at a time."
        )
    columns = 2 if count == 4 else min(count, most_columns)
    lines = -(-count // columns)
    figure = NotebookFigure(figsize=(COLUMN_WIDTH if count == 1 else PAGE_WIDTH, height * lines))
    titles = [label(name, 30) if count > 1 else "" for name, _ in groups]
    axes = [figure.add_subplot(lines, columns, n, title=text) for n, text in enumerate(titles, 1)]
    return figure, [(panel, rows) for panel, (_, rows) in zip(axes, groups, strict=True)]


def label(name: object, width: int = MAX_LINE_LENGTH) -> str:
    """Breaks a long name into lines. One of absurd length loses its middle."""
    font = get_font(findfont("DejaVu Sans"))
    # A character that the font lacks would be a box, and so make two names look alike.
    drawable = (c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in printable(str(name)))
    lines = textwrap.wrap("".join(drawable), width)
    return "\n".join(lines if len(lines) <= 4 else [*lines[:2], "...", lines[-1]])


class LineStyles:
    """Gives each of the leading series a colour and a marker, and makes the others grey."""

    def __init__(self, rows: Sequence[Row], order: Sequence[Series]) -> None:
        shown = {Series.of(row) for row in rows}
        leading = (each for each in order[: len(COLOURS)] if not each.variant.is_baseline)
        self._looks = {series: look_of(series, order) for series in leading if series in shown}
        self._others = shown - self._looks.keys()

    def stands_out(self, row: Row) -> bool:
        """Tells whether a row's series is one of the leading ones."""
        return Series.of(row) in self._looks

    def of(self, row: Row) -> dict[str, Any]:
        """Returns the style of a row's series, as keywords for matplotlib."""
        return self._style(Series.of(row))

    def legend(self, figure: Figure, more: Sequence[tuple[str, Row]] = ()) -> None:
        """Adds a key under the panels, and makes the figure as much taller as that needs."""
        keys = [(label(series), self._style(series)) for series in self._looks]
        for is_baseline, noun in ((False, "other configuration"), (True, "baseline")):
            if rest := [s for s in self._others if s.variant.is_baseline == is_baseline]:
                name = counted(len(rest), noun) if rest[1:] else label(rest[0])
                keys.append((name, self._style(rest[0])))
        keys += [(name, {"color": "black"} | style) for name, style in more]
        longest = max(len(line) for name, _ in keys for line in name.split("\n"))
        columns = max(1, int(figure.get_figwidth() / (0.55 + 0.058 * longest)))
        heights = sorted((name.count("\n") + 1 for name, _ in keys), reverse=True)
        lines = sum(heights[: -(-len(keys) // columns)])
        figure.set_figheight(figure.get_figheight() + _KEY_LINE_HEIGHT * lines + 0.1)
        handles = [Line2D([], [], **style) for _, style in keys]
        names = [name for name, _ in keys]
        figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)

    def _style(self, series: Series) -> dict[str, Any]:
        if look := self._looks.get(series):
            return look | {"markersize": 4, "zorder": 3}
        if series.variant.is_baseline:
            return {"color": BASELINE_COLOUR, "linestyle": "dotted"}
        return {"color": GREY, "linewidth": 0.6}
