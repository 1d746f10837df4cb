"""Fits a grid into a width in characters, for a terminal or a page. Nothing is ever cut off."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from vtc.report.grid import Column, Grid
from vtc.utils.console import printable
from vtc.utils.grouping import grouped

GAP = 2  # between columns
_DIVIDERS = ("task", "edition", "arm")
_NARROWEST_LABEL, _NARROWEST_TEXT = 24, 14  # to which a column is wrapped before a table is split


class Part(NamedTuple):
    """Holds some of a grid's rows and columns, and the width of each of those columns."""

    shared: str  # says what all its rows have in common, or is empty
    grid: Grid
    widths: list[int]


def fitted(grid: Grid, width: int) -> Iterator[Part]:
    """Yields the parts of a grid.

    Columns that are the same in every row move into a line above. If the rest is too wide, it is
    split by task and arm, then text is wrapped, and at last the columns are split.
    """
    shared, rest = _without_shared(grid, width)
    dividers = [n for n, column in enumerate(grid.columns) if column.title.lower() in _DIVIDERS]
    sections = grouped(grid.lines, lambda line: tuple(line[n].text for n in dividers))
    if _total(_natural(rest)) > width and 1 < len(sections) < len(grid.lines):
        for lines in sections.values():
            filled = [n for n in range(len(grid.columns)) if any(line[n].text for line in lines)]
            yield from fitted(_select(Grid(grid.columns, lines), filled), width)
        return
    for chosen in (blocks := list(_blocks(rest, width))):
        part = _select(rest, chosen)
        part = _without_empty_rows(part) if len(blocks) > 1 else part
        yield Part(shared, part, _widths(part, width))


def wrap(text: str, width: int) -> list[str]:
    """Breaks text into lines of at most `width` cells, with unprintable characters spelled out."""
    if width_of(text := printable(text)) <= width:
        return [text]
    # A name or a number is broken only if it is longer than a whole line.
    whole = textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)
    # It then breaks after a mark such as a slash, or else in the middle if that is enough.
    piece = f".{{1,{width}}}$|.{{0,{width - 1}}}[-/_]|.{{{min(width, -(-len(text) // 2))}}}"
    lines = [part for line in whole for part in re.findall(piece, line)] or [""]
    if text.isascii():
        return lines
    from rich.cells import chop_cells

    return [part for line in lines for part in chop_cells(line, max(2, width))]


def width_of(text: str) -> int:
    """Returns the number of cells that some text takes up in a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def groups_of(columns: Sequence[Column]) -> list[tuple[str, list[int]]]:
    """Returns each run of columns with one group, and their indices."""
    runs = groupby(range(len(columns)), lambda index: columns[index].group)
    return [(group, list(members)) for group, members in runs]


def _without_empty_rows(grid: Grid) -> Grid:
    """Leaves out the rows that are n/a throughout one part of a table, unless all are."""
    values = [n for n, column in enumerate(grid.columns) if not column.is_label]
    lines = [line for line in grid.lines if any(line[n].text != "n/a" for n in values)]
    return Grid(grid.columns, lines or grid.lines)


def _without_shared(grid: Grid, width: int) -> tuple[str, Grid]:
    def is_constant(index: int) -> bool:
        return len({line[index].text for line in grid.lines}) == 1

    every = range(len(grid.columns))
    moved = [n for n in every if grid.columns[n].is_label and is_constant(n)]
    rest = [n for n in every if n not in moved]
    if len(grid.lines) > 1 and _total(_natural(_select(grid, rest))) > width:
        moved = [n for n in every if not grid.columns[n].group and is_constant(n)]
    if len(moved) == len(every):
        return "", grid
    pairs = ((grid.columns[n], grid.lines[0][n].text) for n in moved)
    facts = [f"{c.title}: {text}" for c, text in pairs if not (c.is_label and text in ("", "n/a"))]
    return "; ".join(facts), _select(grid, [n for n in every if n not in moved])


def _blocks(grid: Grid, width: int) -> Iterator[list[int]]:
    """Yields the columns of each part. A group stays together if it can."""
    least = _least(grid)
    labels = [n for n, column in enumerate(grid.columns) if column.is_label]

    def fits(chosen: list[int]) -> bool:
        return _total([least[n] for n in labels + chosen]) <= width

    block: list[int] = []
    for group, members in groups_of(grid.columns):
        values = [n for n in members if n not in labels]
        for unit in [values] if group and fits(values) else ([n] for n in values):
            if block and not fits(block + unit):
                yield sorted(labels + block)
                block = []
            block += unit
    yield sorted(labels + block)


def _widths(grid: Grid, width: int) -> list[int]:
    """Takes from the widest text until all fits, and from what is usually left whole only then."""
    widths, least = _natural(grid), _least(grid)
    last_resort = [w if c.numeric else min(w, 2) for c, w in zip(grid.columns, least, strict=True)]
    widths = [min(each, max(width, floor)) for each, floor in zip(widths, least, strict=True)]
    for floors in (least, last_resort):
        while _total(widths) > width and (
            wide := [n for n, f in enumerate(floors) if widths[n] > f]
        ):
            widths[max(wide, key=widths.__getitem__)] -= 1
    return widths


def _natural(grid: Grid) -> list[int]:
    """Returns the widths at which nothing is wrapped."""
    widths = [
        max(width_of(printable(text)) for text in (c.title, *(line[n].text for line in grid.lines)))
        for n, c in enumerate(grid.columns)
    ]
    return _with_room_for_groups(grid, widths)


def _least(grid: Grid) -> list[int]:
    """Returns the narrowest widths that still read well. Only a number's title is wrapped."""
    widths = []
    for n, (column, natural) in enumerate(zip(grid.columns, _natural(grid), strict=True)):
        if column.numeric:
            texts = (*column.title.split(), *(line[n].text for line in grid.lines))
            widths.append(max(map(width_of, texts), default=1))
        else:
            widths.append(min(natural, _NARROWEST_LABEL if column.is_label else _NARROWEST_TEXT))
    return _with_room_for_groups(grid, widths)


def _with_room_for_groups(grid: Grid, widths: list[int]) -> list[int]:
    for group, members in groups_of(grid.columns):
        needed = min(_NARROWEST_LABEL, width_of(printable(group)))
        widths[members[0]] += max(0, needed - _total([widths[n] for n in members]))
    return widths


def _select(grid: Grid, chosen: Sequence[int]) -> Grid:
    return Grid(
        [grid.columns[n] for n in chosen], [[line[n] for n in chosen] for line in grid.lines]
    )


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)
