"""A result, once as rows for programs and once as a grid for people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Column(NamedTuple):
    title: str
    group: str = ""
    numeric: bool = False
    prose: bool = False  # it may be wrapped


class Cell(NamedTuple):
    text: str
    bold: bool = False
    shade: float = 0.0  # its place between the column's lowest and highest value
    source: tuple[object, ...] = ()  # its configuration, or its task alone


class Grid(NamedTuple):
    columns: list[Column]
    lines: list[list[Cell]]


@dataclass(frozen=True)
class Table:
    rows: list[dict[str, Any]]
    """At full precision. Every row has the same keys."""
    heading: list[str] = field(default_factory=list)
    layout: Grid | None = None
    """How people see it, if not row by row."""

    def grid(self) -> Grid:
        if self.layout:
            return self.layout
        columns = [Column(key, numeric=self._is_numeric(key)) for key in self.keys()]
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
        return f"{value:.{decimals}f}"
    return str(value)
