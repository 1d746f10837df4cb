"""Holds a result, once as rows for programs and once as a grid for people."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from vtc.errors import InputError
from vtc.records.draws import CONFIGURATION_FIELDS
from vtc.records.labels import METHOD
from vtc.report.grid import Cell, Column, Grid, Row, label_cell, show
from vtc.report.notebook import as_html
from vtc.report.text import as_text
from vtc.settings.options import PLAIN

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

_LABELS = frozenset(
    [*CONFIGURATION_FIELDS, "k", "tokens", "cost", "instance", "exhibit", "job", "check"]
)


@dataclass(frozen=True, repr=False)
class Table:
    """A command returns a table. It prints as the command does, and shows as HTML in a notebook."""

    rows: list[Row]
    """The rows are at full precision, and all have the same keys."""
    heading: list[str] = field(default_factory=list)
    layout: Grid | None = None
    """People see this grid, if they do not see the rows as they are."""
    notes: list[str] = field(default_factory=list)
    """These sentences go under the table."""
    for_print: "Callable[[], Grid] | None" = field(default=None, compare=False)
    """This makes the grid for a paper, if that differs from the terminal's."""
    draw: "Callable[[], Figure] | None" = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", aligned(self.rows))

    def to_polars(self) -> "pl.DataFrame":
        """Returns the rows as a polars DataFrame."""
        import polars as pl

        return pl.DataFrame(self.rows, infer_schema_length=None, strict=False)

    def to_pandas(self) -> Any:
        """Returns the rows as a pandas DataFrame. It needs pandas, which vtc does not install."""
        return import_module("pandas").DataFrame(self.rows)

    def figure(self) -> "Figure":
        """Returns a new matplotlib figure of the result."""
        if self.draw is None:
            raise InputError(
                "This table has no figure. Those of coverage, rank, compare and mix have one."
            )
        return self.draw()

    def __repr__(self) -> str:
        return as_text(self.heading, self.grid(), self.notes).rstrip("\n")

    def _repr_html_(self) -> str:
        return as_html(self.heading, self.grid(), self.notes)

    def grid(self) -> Grid:
        """Returns the table as people see it."""
        return self.layout or plain_grid(self.rows, self.keys())

    def keys(self) -> Sequence[str]:
        """Returns the names of the columns."""
        return list(self.rows[0]) if self.rows else []


def draw_with(function: str, table: Table | Callable[[], Table], *arguments: object) -> "Figure":
    """Draws a table, or the one that `table` makes, with a function that is named MODULE:NAME.

    The module is imported only now, since matplotlib is slow to import.
    """
    draw: Callable[..., Figure] = resolve_name(function)
    return draw(table if isinstance(table, Table) else table(), *arguments)


def plain_grid(rows: Sequence[Row], keys: Sequence[str], labels: Collection[str] = ()) -> Grid:
    """Gives each row a line. `labels` are the columns that name a row, beside the usual ones."""
    columns = [
        Column(
            key,
            numeric=all(type(row[key]) in (int, float, type(None)) for row in rows),
            is_label=key in _LABELS or key in labels,
        )
        for key in keys
    ]
    exact = {"temperature", "cost", *labels}
    lines = [
        [label_cell(row[k]) if k in exact else Cell(show(row[k])) for k in keys] for row in rows
    ]
    return Grid(columns, lines)


def aligned(rows: list[Row]) -> list[Row]:
    """Gives all rows the same keys, since a configuration may lack a label that others have."""
    keys: list[str] = []
    for own in (shapes := dict.fromkeys(map(tuple, rows))):
        for position, key in reversed(list(enumerate(own))):
            if key not in keys:
                keys.insert(
                    keys.index(own[position + 1]) if own[position + 1 :] else len(keys), key
                )
    return (
        rows
        if len(shapes) < 2
        else [{key: row.get(key, PLAIN if key == METHOD else None) for key in keys} for row in rows]
    )
