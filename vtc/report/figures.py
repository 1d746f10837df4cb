"""Draws coverage curves, rankings, paired differences and mixes from their tables."""

from collections.abc import Callable, Sequence
from itertools import cycle
from operator import itemgetter

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from vtc.records.labels import budget_column
from vtc.report.drawing import LineStyles, figure_style, label, panels
from vtc.report.grid import Row
from vtc.report.series import COLOURS, MARKERS, Series, leaders_first, subgroup_of
from vtc.report.table import Table
from vtc.utils.grouping import grouped

MAX_BANDS = 4  # more would hide each other
MAX_RANKED = 15
_MARKERS_ON_A_LINE = 5
_BUDGET_TITLES = {
    "k": "Attempts k",
    "tokens": "Output tokens for an instance",
    "cost": "Cost of an instance",
}


@figure_style()
def curves(
    table: Table, order: Sequence[Series] = (), task_title: Callable[[str], str] = str
) -> Figure:
    """Draws a panel for each task, with a curve for each configuration."""
    looks = LineStyles(table.rows, order or leaders_first(table.rows))
    figure, parts = panels(_by_panel(table.rows, task_title).items())
    for panel, rows in parts:
        series = grouped(rows, Series.of).values()
        bands = len(series) <= MAX_BANDS and any(row["low"] is not None for row in rows)
        for points in series:
            _plot_budgets(panel, points, "vtc", looks.of(points[0]), bands=bands)
        panel.set_ylabel("VTC, with 95% bands" if bands else "VTC")
        start_at_zero(panel, y=[row["vtc"] for row in rows])
    has_estimates = any(row.get("estimated") for row in table.rows)
    looks.legend(figure, [("estimated", {"linestyle": "dashed"})] if has_estimates else [])
    return figure


@figure_style()
def along_label(table: Table, x: str) -> Figure:
    """Draws coverage against a numeric label. A budget has a colour, and a series a marker."""
    axis = budget_column(table.rows[0])

    def series_of(row: Row) -> Series:
        return Series.of(row | {x: None})

    colours = dict(zip(sorted({row[axis] for row in table.rows}), cycle(COLOURS), strict=False))
    markers = dict(zip(grouped(table.rows, series_of), cycle(MARKERS), strict=False))
    figure, parts = panels(_by_panel(table.rows).items())
    for panel, rows in parts:
        lines = grouped(rows, lambda row: (series_of(row), row[axis]))
        for (series, budget), members in lines.items():
            look = {"color": colours[budget], "marker": markers[series], "markersize": 4}
            points = sorted((row for row in members if row[x] is not None), key=itemgetter(x))
            _plot_curve(panel, points, x, "vtc", look, bands=len(lines) <= MAX_BANDS)
            # A configuration without the label, such as a base model, holds at every value.
            for row in (row for row in members if row[x] is None and row["vtc"] is not None):
                panel.axhline(row["vtc"], linestyle="dotted", markevery=[0], **look)
        panel.set(xlabel=label(x), ylabel="VTC")
        start_at_zero(panel, y=[row["vtc"] for row in rows])
    keys: list[tuple[str, Row]] = [(f"{axis} = {n:,}", {"color": c}) for n, c in colours.items()]
    for series, marker in markers.items() if len(markers) > 1 else ():
        keys.append((label(series), {"marker": marker, "markersize": 4}))
    LineStyles([], []).legend(figure, keys)
    return figure


@figure_style()
def ranking(table: Table) -> Figure:
    """Draws the best configurations' coverage with its interval. A filled dot may be the leader."""
    axis = budget_column(table.rows[0])
    groups = [
        (name if arm == "main" else f"{name} ({arm})", rows)
        for name, members in _by_panel(table.rows).items()
        for (arm, _), rows in grouped(members, itemgetter("arm", axis)).items()
    ]
    figure, parts = panels(groups, 0.6 + 0.2 * min(MAX_RANKED, max(len(r) for _, r in groups)), 2)
    for panel, rows in parts:
        best, k = rows[:MAX_RANKED], rows[0][axis]
        for y, row in enumerate(best):
            if row["low"] is not None:
                panel.hlines(y, row["low"], row["high"], color=COLOURS[0], linewidth=1)
            face = COLOURS[0] if row["within_noise"] else "white"
            panel.plot(row["vtc"], y, "o", color=COLOURS[0], markerfacecolor=face, markersize=4)
        _name_rows(panel, [Series.of(row).variant for row in best])
        shown = f"\n(the best {len(best)} of {len(rows)})" if len(best) < len(rows) else ""
        panel.set_xlabel((f"VTC@{k}" if axis == "k" else f"VTC at {axis} = {k:,}") + shown)
        panel.set_xlim(0, None if any(row["vtc"] for row in rows) else 1)
    return figure


@figure_style()
def differences(table: Table) -> Figure:
    """Draws B minus A against the budget, in a panel for each task."""
    figure, parts = panels(_by_panel(table.rows).items())
    for panel, rows in parts:
        look = {"color": "black", "marker": "o", "markersize": 3}
        _plot_budgets(panel, rows, "difference", look, bands=True)
        panel.axhline(0, color="0.5", linewidth=0.8)
        has_band = any(row["low"] is not None for row in rows)
        panel.set_ylabel("VTC of B minus A, with 95% band" if has_band else "VTC of B minus A")
    return figure


@figure_style()
def shares(table: Table) -> Figure:
    """Draws how many of the attempts each best mix takes from each configuration."""
    mixes = grouped(table.rows, itemgetter("task", "k")).values()
    height = 0.8 + 0.25 * max(map(len, mixes))
    figure, parts = panels([(rows[0]["task"], rows) for rows in mixes], height, 2)
    for panel, rows in parts:
        panel.barh(range(len(rows)), [row["draws"] for row in rows], color=COLOURS[0])
        _name_rows(panel, [Series.of(row) for row in rows])
        panel.set_xlabel(f"Attempts, of {rows[0]['k']}")
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def start_at_zero(panel: Axes, y: Sequence[float | None], x: Sequence[float] | None = None) -> None:
    """Starts a panel's axes at zero, since counts and shares are never negative."""
    panel.set_ylim(0, None if any(y) else 1)
    if x is not None:
        panel.set_xlim(0, None if any(x) else 1)
    for line in panel.lines:
        line.set_clip_on(False)  # so that a marker on an axis is whole


def _name_rows(panel: Axes, names: Sequence[object]) -> None:
    panel.set_yticks(range(len(names)), [label(name, 30) for name in names], fontsize=6.5)
    panel.set_ylim(len(names) - 0.5, -0.5)


def _by_panel(rows: Sequence[Row], task_title: Callable[[str], str] = str) -> dict[str, list[Row]]:
    """Splits rows by task, edition and subgroup, under names that tell those apart."""
    tasks = {(row["task"], row.get("edition")) for row in rows}
    has_editions = len(dict(tasks)) < len(tasks)

    def name(row: Row) -> str:
        task = task_title(row["task"]) + (f" ({row['edition']})" if has_editions else "")
        subgroup = subgroup_of(row)
        return ", ".join(filter(None, [task if len(tasks) > 1 or not subgroup else "", subgroup]))

    return grouped(rows, name)


def _plot_budgets(panel: Axes, rows: Sequence[Row], y: str, look: Row, *, bands: bool) -> None:
    x = budget_column(rows[0])
    _plot_curve(panel, rows, x, y, look, bands=bands)
    panel.set_xlabel(_BUDGET_TITLES[x])
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=x != "cost", steps=[1, 2, 5, 10]))


def _plot_curve(
    panel: Axes, rows: Sequence[Row], x: str, y: str, look: Row, *, bands: bool
) -> None:
    known = [row for row in rows if row[y] is not None]
    seen = [row for row in known if not row.get("estimated")]

    def points(members: Sequence[Row], *keys: str) -> list[list[float]]:
        return [[row[key] for row in members] for key in keys]

    marked = slice(len(seen) - 1, None, -max(1, len(seen) // _MARKERS_ON_A_LINE))
    panel.plot(*points(seen, x, y), markevery=marked, **look)
    if estimated := known[len(seen) :]:
        hollow = {"linestyle": "dashed", "markerfacecolor": "white", "markevery": [-1]}
        panel.plot(*points([*seen[-1:], *estimated], x, y), **look | hollow)
    if bands and (sure := [row for row in known if row["low"] is not None]):
        xs, lows, highs = points(sure, x, "low", "high")
        panel.fill_between(xs, lows, highs, color=look["color"], alpha=0.13, linewidth=0)
