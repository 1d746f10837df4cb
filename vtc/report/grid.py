"""Describes a result as people see it, in columns with titles and cells of text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vtc.records.draws import Configuration

Row = dict[str, Any]


class Column(NamedTuple):
    """Describes a column. Neighbours with the same `group` stand under one shared title."""

    title: str
    group: str = ""
    numeric: bool = False
    is_label: bool = False  # it says which row this is, so each part of a wide table repeats it


class Evidence(NamedTuple):
    """Holds the values of which a cell is the mean."""

    configuration: Configuration
    measure: str
    values: Sequence[float]  # of each instance


class Cell(NamedTuple):
    """Holds a cell's text, with how it is stressed and what it links to."""

    text: str
    bold: bool = False
    shade: float = 0.0  # its place between the column's lowest and highest value
    source: Evidence | str | None = None  # the name of a task, if it sums up all of that


class Grid(NamedTuple):
    """Holds the columns of a table, and a line of cells for each row."""

    columns: list[Column]
    lines: list[list[Cell]]


def show(value: object, decimals: int = 3) -> str:
    """Spells a value for people, with a number rounded."""
    return f"{value:z.{decimals}f}" if isinstance(value, float) else label_cell(value).text


def label_cell(value: object) -> Cell:
    """Spells a value that names a row. It is never rounded, which could make two look alike."""
    if isinstance(value, bool):
        return Cell("Yes" if value else "No")
    return Cell("n/a" if value is None else str(value))
