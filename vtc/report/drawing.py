"""What all figures share. Colour only repeats what a marker or a line style says."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vtc.errors import InputError
from vtc.records.draws import BASELINE_PREFIX
from vtc.utils.atomic import write_bytes
from vtc.utils.console import printable

Row = dict[str, Any]

_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 160,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.hashsalt": "vtc",  # the same ids, and so the same bytes
    "pdf.fonttype": 42,
}
_WITHOUT_DATES: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
# Okabe and Ito's, which people with a colour vision deficiency can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vP<>p*h"
_DASHES = ("solid", "dashed", "dotted", "dashdot", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 4)))
MAX_PANELS = 30
MAX_NAME_LENGTH = 40
_style_lock = threading.RLock()  # matplotlib has one set of settings for all threads


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        return as_bytes(self, "png")


@contextmanager
def figure_style() -> Iterator[None]:
    """The user's matplotlibrc changes nothing."""
    with _style_lock, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_bytes(figure: Figure, kind: str) -> bytes:
    if kind not in _WITHOUT_DATES:
        raise InputError(f"a figure's name must end in .{', .'.join(_WITHOUT_DATES)}")
    with figure_style():
        figure.savefig(out := io.BytesIO(), format=kind, metadata=_WITHOUT_DATES[kind])
    return out.getvalue()


def save(figure: Figure, paths: Sequence[Path]) -> None:
    for path in paths:
        write_bytes(path, as_bytes(figure, path.suffix[1:].lower()))


def panels(
    count: int, heading: Sequence[str], size: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    """A grid of them under a heading. `size` is one panel's, in inches."""
    if count > MAX_PANELS:
        raise InputError(f"a figure has at most {MAX_PANELS} panels, not {count}")
    columns = min(count, 3 if size[0] < 4 else 2)
    rows = -(-count // columns)
    width = size[0] * columns
    lines = [
        part for line in heading for part in textwrap.wrap(printable(line), int(width * 14))[:3]
    ]
    figure = NotebookFigure(figsize=(width, size[1] * rows + 0.15 * len(lines)))
    if lines:
        figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=8)
    axes = list(figure.subplots(rows, columns, squeeze=False).ravel())
    for unused in axes[count:]:
        unused.set_axis_off()
    return figure, axes[:count]


def short(name: object) -> str:
    text = printable(str(name))
    return text if len(text) <= MAX_NAME_LENGTH else f"...{text[3 - MAX_NAME_LENGTH :]}"


def is_baseline(row: Row) -> bool:
    return bool(row["model"].startswith(BASELINE_PREFIX))


class LineStyles:
    """A marker for each model, filled if it thinks, and a line style for each temperature."""

    def __init__(self, rows: Sequence[Row]) -> None:
        ours = [row for row in rows if not is_baseline(row)]
        models = sorted({self._series(row) for row in ours})
        self._models = dict(zip(models, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
        temperatures = sorted({row["temperature"] for row in ours}, key=lambda t: (t is None, t))
        self._dashes = dict(zip(temperatures, cycle(_DASHES), strict=False))
        self._thinks = any(row["thinking"] for row in ours)
        self._has_baseline = len(ours) < len(rows)

    def of(self, row: Row) -> dict[str, Any]:
        if is_baseline(row):
            return {"color": "0.55", "marker": "x", "markersize": 4, "linewidth": 2}
        colour, marker = self._models[self._series(row)]
        filled = row["thinking"] or not self._thinks
        return {
            "color": colour,
            "marker": marker,
            "markersize": 4.5,
            "markerfacecolor": colour if filled else "white",
            "linestyle": self._dashes[row["temperature"]],
            "linewidth": 1.1,
        }

    def legend(
        self, axes: Axes, *, temperatures: bool = True, more: Sequence[tuple[str, Row]] = ()
    ) -> None:
        keys: list[tuple[str, Row]] = [
            (short(name), {"color": colour, "marker": marker, "linestyle": ""})
            for name, (colour, marker) in self._models.items()
        ]
        if self._thinks:
            dot = {"marker": "o", "linestyle": ""}
            keys += [("thinking", dot), ("no thinking", dot | {"markerfacecolor": "white"})]
        if temperatures:
            keys += [(f"T={t}", {"linestyle": d}) for t, d in self._dashes.items() if t is not None]
        if self._has_baseline:
            keys.append(("baseline without a model", self.of({"model": BASELINE_PREFIX})))
        keys += more
        black: Row = {"color": "black"}
        handles = [Line2D([], [], **black | look) for _, look in keys]
        axes.set_axis_off()
        axes.legend(
            handles, [name for name, _ in keys], loc="center left", frameon=False, handlelength=3
        )

    @staticmethod
    def _series(row: Row) -> str:
        arm = row.get("arm", "main")
        return str(row["model"]) if arm == "main" else f"{row['model']} ({arm})"
