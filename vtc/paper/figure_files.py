"""Turns the paper's figures into files, on other cores.

A worker imports this module, so it needs little, and loads matplotlib only when it draws.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from vtc.executor import Executor, warm_up
from vtc.report.table import Table

IMAGE_FILES = ("pdf", "svg", "png")


def start_loading_figures() -> None:
    """Has another process import matplotlib while the draws are being read."""
    warm_up(_load)


def svg_figures(figures: Mapping[str, Table], folder: Path | None) -> dict[str, bytes]:
    """Returns each figure as SVG. With a folder, it also writes the figure's images there."""
    jobs = [(name, table, folder) for name, table in figures.items()]
    return {name: image for (name, _, _), image in Executor().run(svg_figure, jobs)}


def svg_figure(job: tuple[str, Table, Path | None]) -> bytes:
    """Returns the SVG of a figure, given as its name, its table and any folder for its images."""
    from vtc.report.drawing import as_bytes, save

    name, table, folder = job
    if folder is None:
        return as_bytes(table.figure(), "svg")
    save(table.figure(), [folder / f"{name}.{ending}" for ending in IMAGE_FILES])
    return (folder / f"{name}.svg").read_bytes()


def _load() -> None:
    import_module("vtc.paper.figures")
