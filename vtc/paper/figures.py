"""Draws the paper's Figures 1 to 3 from their tables."""

from collections.abc import Sequence
from operator import itemgetter

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vtc.paper.headings import task_title
from vtc.records.draws import Variant
from vtc.report.drawing import LineStyles, Row, figure_style, panels, short
from vtc.report.figures import PANEL_SIZE, curves, grouped
from vtc.report.table import Table


def draw(name: str, table: Table) -> Figure:
    if name == "figure1":
        return curves(table, task_title)
    return {"figure2": _rank_changes, "figure3": _quality_and_vtc}[name](table)


def _rank_changes(table: Table) -> Figure:
    tasks, looks = grouped(table.rows, itemgetter("task")), LineStyles(table.rows)
    height = 0.8 + 0.15 * min(200, max(map(len, tasks.values())))
    with figure_style():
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
    tasks, looks = grouped(table.rows, itemgetter("task")), LineStyles(table.rows)
    with figure_style():
        figure, (*axes, key) = panels(len(tasks) + 1, table.heading[:2], PANEL_SIZE)
        for panel, (task, rows) in zip(axes, tasks.items(), strict=True):
            for members in grouped(rows, itemgetter("model", "thinking")).values():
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
