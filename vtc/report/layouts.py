"""Lays out the rows of a ranking, of coverage curves and of a comparison for people."""

from collections.abc import Sequence

from vtc.records.draws import BASELINE_PREFIX
from vtc.records.labels import SIZE_COLUMNS, budget_column, label_columns, subgroup_column
from vtc.report.grid import Cell, Column, Grid, Row, show
from vtc.report.series import Series, subgroup_of
from vtc.report.table import plain_grid

_GROUP = ("task", "edition", "arm")


def result_grid(rows: Sequence[Row], keys: Sequence[str] | None = None) -> Grid:
    """Gives each row a line, with some columns or all. The heading has the sizes already."""
    if not rows:
        return Grid([], [])
    labels = label_columns(rows[0])
    if keys is None:
        keys = [key for key in rows[0] if key not in SIZE_COLUMNS]
    if by := subgroup_column(rows[0]):
        rows = [row | {by: "all"} if row[by] is None else row for row in rows]
        keys, labels = list(dict.fromkeys([by, *keys])), [by, *labels]
    return plain_grid(rows, keys, labels)


def ranking_grid(rows: Sequence[Row]) -> Grid:
    """Marks the leader's rank with a *, and the ranks of those that cannot be told from it."""
    ranked = [
        row | {"rank": f"{'*' if row['within_noise'] else ''}{row['rank'] or '-'}"} for row in rows
    ]
    columns, lines = _names(ranked, *dict.fromkeys([budget_column(rows[0]), "k", "rank"]))
    columns = [Column("rank", "", True, True) if c.title == "rank" else c for c in columns]
    for row, line in zip(rows, lines, strict=True):
        line.append(Cell(show(row["vtc"]), bold=row["rank"] == 1))
        line += (Cell(show(row[key])) for key in ("gap", "gap_low", "gap_high"))
        line.append(Cell(str(row["rank_at_1"] or "-")))
    titles = ("VTC", "gap", "Low", "High", "rank at k=1")
    return Grid([*columns, *(Column(title, numeric=True) for title in titles)], lines)


def coverage_grid(rows: Sequence[Row]) -> Grid:
    """Gives each configuration a row and each budget a column, with each task's best in bold."""
    axis = budget_column(rows[0]) if rows else "k"
    budgets = sorted({row[axis] for row in rows})
    curves: dict[object, dict[int, Row]] = {}
    best: dict[object, float] = {}
    for row in rows:
        curves.setdefault((_rivals(row), Series.of(row)), {})[row[axis]] = row
        if row["vtc"] and not row["model"].startswith(BASELINE_PREFIX):
            rivals = (_rivals(row), row[axis])
            best[rivals] = max(best.get(rivals, 0), round(row["vtc"], 9))

    def cells(row: Row | None) -> list[Cell]:
        if row is None:
            return [Cell("")] * len(titles)
        is_best = row["vtc"] and round(row["vtc"], 9) == best.get((_rivals(row), row[axis]))
        value = Cell(("est. " if row.get("estimated") else "") + show(row["vtc"]), bool(is_best))
        return [value, Cell(show(row["low"])), Cell(show(row["high"]))]

    titles = ("VTC", "Low", "High")
    groups = (f"{each:,} tokens" if axis == "tokens" else f"{axis} = {each}" for each in budgets)
    columns, lines = _names([next(iter(points.values())) for points in curves.values()])
    for points, line in zip(curves.values(), lines, strict=True):
        line += (cell for budget in budgets for cell in cells(points.get(budget)))
    return Grid(
        [*columns, *(Column(title, group, True) for group in groups for title in titles)], lines
    )


def comparison_grid(rows: Sequence[Row]) -> Grid:
    """Puts the higher side in bold."""
    grid = result_grid(rows)
    for row, line in zip(rows, grid.lines, strict=True):
        if row["difference"]:
            index = list(row).index("b" if row["difference"] > 0 else "a")
            line[index] = line[index]._replace(bold=True)
    return grid


def _names(rows: Sequence[Row], *between: str) -> Grid:
    """Returns the columns that name each row's configuration, with some others after its task."""
    variant = ("model", "thinking", "temperature", *label_columns(rows[0]))
    columns, lines = result_grid(rows, [*_GROUP, *between, *variant])
    return Grid([c._replace(title="T") if c.title == "temperature" else c for c in columns], lines)


def _rivals(row: Row) -> tuple[object, ...]:
    return *(row[name] for name in _GROUP), subgroup_of(row)
