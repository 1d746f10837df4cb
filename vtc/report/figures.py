"""Draws Figures 1 to 3, and the plots of `coverage` and `compare`, from their tables."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from vtc.records.draws import Variant
from vtc.report.drawing import Looks, Row, house_style, panels, save, short
from vtc.report.scope import task_title
from vtc.report.table import Table

__all__ = ["bands_by_model", "curves", "differences", "draw", "save"]

_PANEL = (3.3, 2.7)
_MOST_BANDS = 4  # more would hide each other
_MARKERS_ON_A_LINE = 5
_series = itemgetter("arm", "model", "thinking", "temperature")


def draw(name: str, table: Table) -> Figure:
    return {"figure1": curves, "figure2": _rank_changes, "figure3": _quality_and_vtc}[name](table)


def curves(table: Table) -> Figure:
    tasks, looks = _grouped(table.rows, itemgetter("task", "edition")), Looks(table.rows)
    editions = len({task for task, _ in tasks}) < len(tasks)
    with house_style():
        figure, (*axes, key) = panels(len(tasks) + 1, table.heading[:2], _PANEL)
        for panel, ((task, edition), rows) in zip(axes, tasks.items(), strict=True):
            panel.set_title(short(task_title(task) + f" ({edition})" * editions))
            _plot_curves(panel, rows, looks, bands=len(_grouped(rows, _series)) <= _MOST_BANDS)
        looks.legend(key)
    return figure


def bands_by_model(rows: Sequence[Row]) -> Figure:
    """One task's curves with their intervals, on a panel for each model."""
    models, looks = _grouped(rows, itemgetter("model")), Looks(rows)
    with house_style():
        figure, (*axes, key) = panels(len(models) + 1, [], _PANEL)
        for panel, (model, members) in zip(axes, models.items(), strict=True):
            panel.set_title(short(model))
            _plot_curves(panel, members, looks, bands=True)
            panel.set_ylim(0, 1.05 * max(row["high"] for row in rows) or 1)
        looks.legend(key)
    return figure


def differences(table: Table) -> Figure:
    tasks = _grouped(table.rows, itemgetter("task"))
    with house_style():
        figure, axes = panels(len(tasks), table.heading[: 2 * len(tasks)], (5, 3))
        for panel, (task, rows) in zip(axes, tasks.items(), strict=True):
            look = {"color": "black", "marker": "o", "markersize": 3}
            _plot_curve(panel, rows, "difference", look, bands=True)
            panel.axhline(0, color="0.5", linewidth=0.8, linestyle="dashed")
            panel.set(title=short(task_title(task)), ylabel="VTC of B minus A, with 95% band")
    return figure


def _plot_curves(panel: Axes, rows: Sequence[Row], looks: Looks, *, bands: bool) -> None:
    for points in _grouped(rows, _series).values():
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


def _rank_changes(table: Table) -> Figure:
    tasks, looks = _grouped(table.rows, itemgetter("task")), Looks(table.rows)
    height = 0.8 + 0.15 * min(200, max(map(len, tasks.values())))
    with house_style():
        figure, axes = panels(len(tasks), table.heading[:2], (6, height))
        for panel, (task, rows) in zip(axes, tasks.items(), strict=True):
            for row in rows:
                look = looks.of(row) | {"clip_on": False}
                panel.plot([0, 1], [row["quality_rank"], row["vtc_rank"]], **look)
            _label_ranks(panel, rows, "quality")
            _label_ranks(panel.twinx(), rows, "vtc")
            panel.set_xticks([0, 1], ["Quality", f"VTC@{rows[0]['k']}"])
            panel.set(title=short(task_title(task)), xlim=(-0.05, 1.05))
    return figure


def _label_ranks(panel: Axes, rows: Sequence[Row], measure: str) -> None:
    """With the value, so that a rank that only a tie gave shows as such."""
    ordered = sorted(rows, key=itemgetter(f"{measure}_rank"))
    labels = (short(Variant(*itemgetter(*Variant._fields)(row))) for row in ordered)
    form = "{name}  {value:.3f}" if measure == "quality" else "{value:.3f}  {name}"
    texts = [
        form.format(name=n, value=row[measure]) for n, row in zip(labels, ordered, strict=True)
    ]
    panel.set_yticks(range(1, len(rows) + 1), texts, fontsize=6.5)
    if len(rows) == 1 or ordered[0][measure] > ordered[1][measure]:
        panel.get_yticklabels()[0].set_fontweight("bold")
    panel.set_ylim(len(rows) + 0.5, 0.5)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)


def _quality_and_vtc(table: Table) -> Figure:
    tasks, looks = _grouped(table.rows, itemgetter("task")), Looks(table.rows)
    with house_style():
        figure, (*axes, key) = panels(len(tasks) + 1, table.heading[:2], _PANEL)
        for panel, (task, rows) in zip(axes, tasks.items(), strict=True):
            for members in _grouped(rows, itemgetter("model", "thinking")).values():
                look = looks.of(members[0]) | {"linestyle": "", "markersize": 6}
                start, end = ((row["quality"], row["vtc"]) for row in (members[0], members[-1]))
                panel.plot(*start, **look)
                panel.plot(*end, **look | {"markersize": 2.5})
                arrow = {"arrowstyle": "->", "color": look["color"], "shrinkA": 3, "shrinkB": 1}
                if start != end:
                    panel.annotate("", end, start, arrowprops=arrow)
            panel.set(
                title=short(task_title(task)),
                xlabel="One-draw quality",
                ylabel=f"VTC@{rows[0]['k']}",
            )
            if not any(row["vtc"] for row in rows):
                panel.set(xlim=(-0.05, 1), ylim=(-0.05, 1))
        looks.legend(
            key,
            temperatures=False,
            more=[("from lowest to highest T", {"marker": "4", "markersize": 9})],
        )
    return figure


def _grouped(rows: Sequence[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
