"""Draws the paper's Figures 1 to 3 from their tables. Each function has its exhibit's name."""

from collections.abc import Callable, Sequence
from operator import itemgetter

from matplotlib.figure import Figure

from vtc import stats
from vtc.report.drawing import GREY, LineStyles, figure_style, label, panels
from vtc.report.figures import curves, start_at_zero
from vtc.report.grid import Row
from vtc.report.series import Series
from vtc.report.table import Table
from vtc.utils.grouping import grouped


@figure_style()
def figure2(table: Table, order: Sequence[Series], title: Callable[[str], str]) -> Figure:
    """Shows the configurations that are in the Top-5 by either measure, with their true ranks."""
    leading = [row for row in table.rows if min(row["quality_rank"], row["vtc_rank"]) <= stats.TOP]
    tasks, looks = grouped(leading, lambda row: title(row["task"])), LineStyles(table.rows, order)
    figure, parts = panels(tasks.items(), 0.6 + 0.21 * max(map(len, tasks.values())), 2)
    for panel, rows in parts:
        left, right = (sorted(rows, key=itemgetter(f"{m}_rank")) for m in ("quality", "vtc"))
        for row in rows:
            look = {"marker": "."} | looks.of(row) | {"clip_on": False}
            panel.plot([0, 1], [left.index(row), right.index(row)], **look)
        # With the value, so that a rank that only a tie gave shows as such.
        names = [
            f"{label(Series.of(r), 30)}  #{r['quality_rank']} ({r['quality']:.3f})" for r in left
        ]
        ranks = [f"#{row['vtc_rank']} ({row['vtc']:.3f})" for row in right]
        for side, texts in ((panel, names), (panel.twinx(), ranks)):
            side.set_yticks(range(len(rows)), texts, fontsize=6)
            side.set_ylim(len(rows) - 0.5, -0.5)
            side.tick_params(length=0)
            side.spines[:].set_visible(False)
        panel.set_xticks([0, 1], ["Quality", f"VTC@{rows[0]['k']}"], fontsize=7)
        panel.set_xlim(-0.08, 1.08)
    return figure


@figure_style()
def figure3(table: Table, order: Sequence[Series], title: Callable[[str], str]) -> Figure:
    """Shows each configuration as a dot, with an arrow along each model's temperatures."""
    looks = LineStyles(table.rows, order)
    figure, parts = panels(grouped(table.rows, lambda row: title(row["task"])).items())
    for panel, rows in parts:
        for members in grouped(rows, lambda row: Series.of(row | {"temperature": None})).values():
            start, end = ((row["quality"], row["vtc"]) for row in (members[0], members[-1]))
            colour = "0.25" if any(map(looks.stands_out, members)) else GREY
            arrow = {"arrowstyle": "->", "color": colour, "linewidth": 0.6, "mutation_scale": 7}
            if start != end:
                panel.annotate("", end, start, arrowprops=arrow).set_in_layout(False)
        for row in rows:
            dot: Row = {"marker": "o", "markersize": 2.5} | looks.of(row) | {"linestyle": ""}
            panel.plot(row["quality"], row["vtc"], **dot)
        panel.set(xlabel="One-draw quality", ylabel=f"VTC@{rows[0]['k']}")
        start_at_zero(panel, [row["vtc"] for row in rows], [row["quality"] for row in rows])
    looks.legend(figure, [("from the lowest to the highest T", {"marker": "4", "markevery": [-1]})])
    return figure


figure1 = curves
