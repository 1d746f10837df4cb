"""A result, once as rows for programs and once as a grid for people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from vtc.errors import InputError
from vtc.records.draws import Configuration

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

LABELS = frozenset([*Configuration._fields, "k", "tokens", "instance", "exhibit", "job", "check"])


class Column(NamedTuple):
    title: str
    group: str = ""
    numeric: bool = False
    is_label: bool = False  # it says which row this is, so each part of a wide table repeats it


class Evidence(NamedTuple):
    """The values behind a cell, which is their mean."""

    configuration: Configuration
    measure: str
    values: Sequence[float]  # of each instance


class Cell(NamedTuple):
    text: str
    bold: bool = False
    shade: float = 0.0  # its place between the column's lowest and highest value
    source: Evidence | str | None = None  # the name of a task, if it sums up all of that


class Grid(NamedTuple):
    columns: list[Column]
    lines: list[list[Cell]]


@dataclass(frozen=True, repr=False)
class Table:
    """What a command returns. It prints as the command does, and shows as HTML in a notebook."""

    rows: list[dict[str, Any]]
    """At full precision. Every row has the same keys."""
    heading: list[str] = field(default_factory=list)
    layout: Grid | None = None
    """How people see it, if not row by row."""
    notes: list[str] = field(default_factory=list)
    """Sentences that go under the table."""
    for_print: "Callable[[], Grid] | None" = field(default=None, compare=False)
    """How it stands in a paper, if not as in the terminal."""
    draw: "Callable[[], Figure] | None" = field(default=None, compare=False)

    def to_polars(self) -> "pl.DataFrame":
        """Returns the rows as a polars DataFrame."""
        import polars as pl

        return pl.DataFrame(self.rows, infer_schema_length=None)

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
        from vtc.report.formats import render

        return render(self).rstrip("\n")

    def _repr_html_(self) -> str:
        from vtc.report.formats import as_html

        return as_html(self)

    def grid(self) -> Grid:
        if self.layout:
            return self.layout
        columns = [Column(key, "", self._is_numeric(key), key in LABELS) for key in self.keys()]
        return Grid(
            columns, [[Cell(show(row[c.title], c.title)) for c in columns] for row in self.rows]
        )

    def keys(self) -> Sequence[str]:
        return list(self.rows[0]) if self.rows else []

    def _is_numeric(self, key: str) -> bool:
        return all(type(row[key]) in (int, float, type(None)) for row in self.rows)


def show(value: object, key: str = "", decimals: int = 3) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    # A temperature names a configuration, so rounding it could make two look alike.
    if isinstance(value, float) and key != "temperature":
        return f"{value:z.{decimals}f}"
    return str(value)
