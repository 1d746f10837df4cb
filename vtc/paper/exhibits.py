"""The paper's exhibits by name, and the files that they make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vtc.analysis.scope import failed_self_tests
from vtc.errors import InputError
from vtc.executor import Executor, warm_up
from vtc.paper import configuration_tables, figure_data, task_tables
from vtc.paper.configuration_tables import chains_and_controls
from vtc.paper.robustness_table import robustness_table
from vtc.paper.study import Study
from vtc.report.formats import Format, render
from vtc.report.series import MAX_PANELS, Series
from vtc.report.table import Table
from vtc.settings.compose import paper_tasks
from vtc.utils.atomic import write_bytes
from vtc.utils.console import tracked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_FILES = {
    "txt": Format.TABLE,
    "md": Format.MD,
    "tex": Format.LATEX,
    "csv": Format.CSV,
    "json": Format.JSON,
}
IMAGE_FILES = ("pdf", "svg", "png")


class Exhibit(NamedTuple):
    name: str
    title: str
    compute: Callable[[Study], Table]

    @property
    def is_figure(self) -> bool:
        return self.name.startswith("figure")

    @property
    def needs_draws(self) -> bool:
        return self.name not in ("table1", "table4")

    def build(self, study: Study, compute: Callable[[Study], Table] | None = None) -> Table:
        """A figure's table holds what it plots. Raises `InputError` with what the draws lack."""
        try:
            table = (compute or self.compute)(study)
            if self.is_figure and len({row["task"] for row in table.rows}) > MAX_PANELS:
                raise InputError(f"A figure shows at most {MAX_PANELS} tasks.")
        except InputError as error:
            raise InputError(f"{self.name} cannot be made. {error}") from error
        shown = {row["task"] for row in table.rows if self.needs_draws}
        notes = failed_self_tests(run for run in study.runs if run.configuration.task in shown)
        table = replace(table, heading=[self.title, *table.heading], notes=[*table.notes, *notes])
        return (
            replace(table, draw=partial(_draw, self.name, table, study.series))
            if self.is_figure
            else table
        )

    def files(self, folder: Path) -> list[Path]:
        endings = (*IMAGE_FILES, "csv") if self.is_figure else TABLE_FILES
        return [folder / f"{self.name}.{ending}" for ending in endings]

    def write(self, table: Table, folder: Path) -> list[Path]:
        files = self.files(folder)
        if self.is_figure:
            from vtc.report.drawing import save

            save(table.figure(), files[: len(IMAGE_FILES)])
        for path in files:
            if style := TABLE_FILES.get(path.suffix[1:]):
                write_text(path, render(table, style))
        return files


def _draw(name: str, table: Table, order: list[Series]) -> "Figure":
    from vtc.paper.figures import draw  # late, since matplotlib is slow to import

    return draw(name, table, order)


def _chained(measure: str) -> Callable[[Study], Table]:
    return partial(chains_and_controls, measure=measure)


def _by_name(*exhibits: tuple[str, Callable[[Study], Table]]) -> dict[str, Exhibit]:
    names = (title.partition(":")[0].lower().replace(" ", "") for title, _ in exhibits)
    return {name: Exhibit(name, *each) for name, each in zip(names, exhibits, strict=True)}


EXHIBITS = _by_name(
    ("Table 1: The tasks", lambda _: task_tables.definitions()),
    ("Table 2: Selecting by quality or surface diversity", task_tables.selection),
    ("Table 3: The effect of chaining on VTC", task_tables.chaining),
    ("Table 4: Generation settings", lambda _: task_tables.generation_settings()),
    ("Table 5: VTC of chains and independent draws", _chained("vtc")),
    ("Table 6: Quality of chains and independent draws", _chained("quality")),
    ("Table 7: Surface diversity of chains and independent draws", _chained("surface")),
    ("Table 9: Selecting by VTC@1", task_tables.budget_change),
    ("Table 10: Quality and VTC", configuration_tables.quality_and_vtc),
    ("Table 11: Sensitivity to structural granularity", configuration_tables.granularities),
    ("Table 12: Surface diversity and VTC", configuration_tables.surface_and_vtc),
    ("Table 13: Robustness under instance resampling", robustness_table),
    ("Section 6.3: The effects of temperature and thinking", task_tables.inference_effects),
    ("Figure 1: Coverage against attempts", figure_data.curves),
    ("Figure 2: Rank by quality and by VTC", figure_data.rank_changes),
    ("Figure 3: Temperature and thinking, in quality and VTC", figure_data.quality_against_vtc),
)
GROUPS = {
    "tables": [each for each in EXHIBITS.values() if not each.is_figure],
    "all": list(EXHIBITS.values()),
}


def find_exhibit(name: str) -> Exhibit:
    if name.lower() not in EXHIBITS:
        raise InputError(
            f"There is no exhibit {name!r}. Choose one of {', '.join(EXHIBITS | GROUPS)}."
        )
    return EXHIBITS[name.lower()]


def make_exhibits(exhibits: Sequence[Exhibit], study: Study) -> dict[str, Table | InputError]:
    """Returns each one's table, or what the draws lack for it, by its name."""
    made: dict[str, Table | InputError] = {}
    for exhibit in tracked(exhibits, "Computing", len(exhibits), "exhibits"):
        try:
            made[exhibit.name] = exhibit.build(study)
        except InputError as error:
            made[exhibit.name] = error
    return made


def write_exhibits(made: Mapping[str, Table | InputError], folder: Path) -> None:
    """Writes the files of the exhibits that the draws support, and removes those of the others."""
    for name, table in tracked(made.items(), "Writing", len(made), "exhibits"):
        if isinstance(table, Table):
            EXHIBITS[name].write(table, folder)
        else:
            for path in EXHIBITS[name].files(folder):  # they would pass for this study's
                path.unlink(missing_ok=True)


def start_loading_figures() -> None:
    """Has another process import matplotlib while the draws are being read."""
    warm_up(_load_figures)


def _load_figures() -> None:
    import_module("vtc.paper.figures")
    paper_tasks()  # for their titles


def svg_figures(made: Mapping[str, Table | InputError], folder: Path | None) -> dict[str, bytes]:
    """Returns each figure as SVG. With a folder, it also writes all the exhibits' files there."""
    figures = {n: table for n, table in made.items() if isinstance(table, Table) and table.draw}
    drawn = Executor().run(partial(_svg_figure, folder), figures.items())
    images = {name: image for (name, _), image in drawn}
    if folder:
        write_exhibits({name: each for name, each in made.items() if name not in figures}, folder)
    return images


def _svg_figure(folder: Path | None, figure: tuple[str, Table]) -> bytes:
    from vtc.report.drawing import as_bytes  # late, since matplotlib is slow to import

    name, table = figure
    if folder is None:
        return as_bytes(table.figure(), "svg")
    EXHIBITS[name].write(table, folder)
    return (folder / f"{name}.svg").read_bytes()


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))
