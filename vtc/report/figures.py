"""Draws coverage curves and paired differences from their tables."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from vtc.records.draws import Variant
from vtc.report.drawing import LineStyles, Row, figure_style, panels, short
from vtc.report.table import Table

PANEL_SIZE = (3.3, 2.7)
MAX_BANDS = 4  # more would hide each other
_MARKERS_ON_A_LINE = 5
_series = itemgetter("arm", "model", "thinking", "temperature")


def curves(table: Table, task_title: Callable[[str], str] = str) -> Figure:
    """Draws a panel for each task, with a curve for each configuration."""
    tasks, looks = grouped(table.rows, itemgetter("task", "edition")), LineStyles(table.rows)
    editions = len({task for task, _ in tasks}) < len(tasks)
    with figure_style():
        figure, (*axes, key) = panels(len(tasks) + 1, table.heading[:2], PANEL_SIZE)
        for panel, ((task, edition), rows) in zip(axes, tasks.items(), strict=True):
            panel.set_title(short(task_title(task) + f" ({edition})" * editions))
            _plot_curves(panel, rows, looks, bands=len(grouped(rows, _series)) <= MAX_BANDS)
        looks.legend(key)
    return figure


def bands_by_model(rows: Sequence[Row]) -> Figure:
    """One task's curves with their intervals, on a panel for each model."""
    models, looks = grouped(rows, itemgetter("model")), LineStyles(rows)
    with figure_style():
        figure, (*axes, key) = panels(len(models) + 1, [], PANEL_SIZE)
        for panel, (model, members) in zip(axes, models.items(), strict=True):
            panel.set_title(short(model))
            _plot_curves(panel, members, looks, bands=True)
            panel.set_ylim(0, 1.05 * max(row["high"] for row in rows) or 1)
        looks.legend(key)
    return figure


def differences(table: Table) -> Figure:
    tasks = grouped(table.rows, itemgetter("task"))
    with figure_style():
        figure, axes = panels(len(tasks), table.heading[: 2 * len(tasks)], (5, 3))
        for panel, (task, rows) in zip(axes, tasks.items(), strict=True):
            look = {"color": "black", "marker": "o", "markersize": 3}
            _plot_curve(panel, rows, "difference", look, bands=True)
            panel.axhline(0, color="0.5", linewidth=0.8, linestyle="dashed")
            panel.set(title=short(task), ylabel="VTC of B minus A, with 95% band")
    return figure


def shares(table: Table) -> Figure:
    """Draws how many of the attempts each best mix takes from each configuration."""
    mixes = grouped(table.rows, itemgetter("task", "k"))
    with figure_style():
        figure, axes = panels(len(mixes), [], (5, 1 + 0.25 * max(map(len, mixes.values()))))
        for panel, ((task, k), rows) in zip(axes, mixes.items(), strict=True):
            names = [short(Variant(*itemgetter(*Variant._fields)(row))) for row in rows]
            panel.barh(range(len(rows)), [row["draws"] for row in rows], tick_label=names)
            panel.set(title=short(task), xlabel=f"Attempts, of {k}")
            panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def _plot_curves(panel: Axes, rows: Sequence[Row], looks: LineStyles, *, bands: bool) -> None:
    for points in grouped(rows, _series).values():
        _plot_curve(panel, points, "vtc", looks.of(points[0]), bands=bands)
    panel.set_ylabel("VTC, with 95% bands" if bands else "VTC")
    if not any(row["vtc"] for row in rows):
        panel.set_ylim(-0.05, 1)


def _plot_curve(panel: Axes, rows: Sequence[Row], y: str, look: Row, *, bands: bool) -> None:
    x = "tokens" if "tokens" in rows[0] else "k"
    xs, ys, lows, highs = (
        [row[key] for row in rows if row[y] is not None] for key in (x, y, "low", "high")
    )
    panel.plot(
        xs, ys, markevery=slice(len(xs) - 1, None, -max(1, len(xs) // _MARKERS_ON_A_LINE)), **look
    )
    if bands:
        panel.fill_between(xs, lows, highs, color=look["color"], alpha=0.13, linewidth=0)
    panel.set_xlabel("Output tokens for an instance" if x == "tokens" else "Attempts k")
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def grouped(rows: Sequence[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
