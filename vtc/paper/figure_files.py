"""Turns the paper's figures into files, on other cores.

A worker imports this module, so it needs little, and loads matplotlib only when it draws.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from vtc.executor import Executor, warm_up
from vtc.report.series import Series
from vtc.report.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IMAGE_FILES = ("pdf", "svg", "png")


def draw(name: str, table: Table, order: Sequence[Series], titles: Mapping[str, str]) -> "Figure":
    from vtc.paper import figures

    return figures.draw(name, table, order, titles)


def start_loading_figures() -> None:
    """Has another process import matplotlib while the draws are being read."""
    warm_up(_load)


def write_images(name: str, table: Table, folder: Path) -> None:
    from vtc.report.drawing import save

    save(table.figure(), [folder / f"{name}.{ending}" for ending in IMAGE_FILES])


def svg_figures(figures: Mapping[str, Table], folder: Path | None) -> dict[str, bytes]:
    """Returns each figure as SVG. With a folder, it also writes the figure's images there."""
    jobs = [(name, table, folder) for name, table in figures.items()]
    return {name: image for (name, _, _), image in Executor().run(_svg_figure, jobs)}


def _svg_figure(job: tuple[str, Table, Path | None]) -> bytes:
    from vtc.report.drawing import as_bytes

    name, table, folder = job
    if folder is None:
        return as_bytes(table.figure(), "svg")
    write_images(name, table, folder)
    return (folder / f"{name}.svg").read_bytes()


def _load() -> None:
    import_module("vtc.paper.figures")
