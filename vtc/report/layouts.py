"""How people see the rows of a ranking, of coverage curves and of a comparison."""

from collections.abc import Sequence
from typing import Any

from vtc.records.draws import BASELINE_PREFIX, Configuration
from vtc.report.table import Cell, Column, Grid, Table, show

Row = dict[str, Any]

_LABELS = [Column(name, "", name == "temperature", True) for name in Configuration._fields]
_LABELS[-1] = _LABELS[-1]._replace(title="T")


def ranking_grid(rows: Sequence[Row]) -> Grid:
    """Gives each interval as a margin, which is the same on both sides."""
    titles = ("VTC", "±", "gap", "±", "rank at k=1")
    columns = [
        *_LABELS[:3],
        Column("k", "", True, True),
        Column("rank", "", True, True),
        *_LABELS[3:],
    ]
    lines = []
    for row in rows:
        rank = "-" if row["rank"] is None else f"{'*' * bool(row['within_noise'])}{row['rank']}"
        margins = (_margin(row["vtc"], row["high"]), _margin(row["gap"], row["gap_high"]))
        values = (show(row["gap"]), margins[1], str(row["rank_at_1"] or "-"))
        labels = _labels(row)
        lines.append(
            [
                *labels[:3],
                *map(Cell, (str(row["k"]), rank)),
                *labels[3:],
                Cell(show(row["vtc"]), bold=row["rank"] == 1),
                *map(Cell, (margins[0], *values)),
            ]
        )
    return Grid([*columns, *(Column(title, numeric=True) for title in titles)], lines)


def coverage_grid(rows: Sequence[Row], *, symmetric: bool = True) -> Grid:
    """Gives each configuration a row and each budget a column, with each task's best in bold."""
    axis = "tokens" if rows and "tokens" in rows[0] else "k"
    budgets = sorted({row[axis] for row in rows})
    curves: dict[Configuration, dict[int, Row]] = {}
    best: dict[object, float] = {}
    for row in rows:
        configuration = Configuration(*(row[name] for name in Configuration._fields))
        curves.setdefault(configuration, {})[row[axis]] = row
        if row["vtc"] and not row["model"].startswith(BASELINE_PREFIX):
            rivals = (configuration[:3], row[axis])
            best[rivals] = max(best.get(rivals, 0), round(row["vtc"], 9))

    def cells(configuration: Configuration, budget: int) -> list[Cell]:
        if (row := curves[configuration].get(budget)) is None:
            return [Cell("")] * len(titles)
        is_best = row["vtc"] and round(row["vtc"], 9) == best.get((configuration[:3], budget))
        value = Cell("est. " * bool(row.get("estimated")) + show(row["vtc"]), bool(is_best))
        bounds = (
            [_margin(row["vtc"], row["high"])]
            if symmetric
            else [show(row[n]) for n in ("low", "high")]
        )
        return [value, *map(Cell, bounds)]

    titles = ("VTC", "±") if symmetric else ("VTC", "Low", "High")
    groups = (f"k = {each}" if axis == "k" else f"{each:,} tokens" for each in budgets)
    return Grid(
        [*_LABELS, *(Column(title, group, True) for group in groups for title in titles)],
        [
            [*_labels(each._asdict()), *(cell for k in budgets for cell in cells(each, k))]
            for each in curves
        ],
    )


def comparison_grid(rows: Sequence[Row]) -> Grid:
    """Puts the higher side in bold."""
    grid = Table(list(rows)).grid()
    for row, line in zip(rows, grid.lines, strict=True):
        if row["difference"]:
            index = list(row).index("b" if row["difference"] > 0 else "a")
            line[index] = line[index]._replace(bold=True)
    return grid


def _labels(row: Row) -> list[Cell]:
    return [Cell(show(row[name], name)) for name in Configuration._fields]


def _margin(value: float | None, high: float | None) -> str:
    return show(None if value is None or high is None else high - value)
