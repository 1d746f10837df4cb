"""Finds the paper's exhibits by name, builds them, and writes their files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vtc.analysis.scope import describe_faults
from vtc.errors import InputError
from vtc.paper import figure_data, task_tables
from vtc.paper.configuration_tables import chains_and_controls, granularities, main_table
from vtc.paper.figure_files import IMAGE_FILES
from vtc.paper.headings import task_title
from vtc.paper.robustness import robustness_table
from vtc.paper.study import Study
from vtc.report.formats import Format, render
from vtc.report.series import MAX_PANELS
from vtc.report.table import Table, draw_with
from vtc.utils.atomic import write_bytes
from vtc.utils.console import tracked

TABLE_FILES = {
    "txt": Format.TABLE,
    "md": Format.MD,
    "tex": Format.LATEX,
    "csv": Format.CSV,
    "json": Format.JSON,
}


Made = dict[str, Table | str]
"""This has each exhibit's table by its name, or else what the draws lack for it."""


class Exhibit(NamedTuple):
    """Describes one of the paper's tables or figures, and how it is computed."""

    name: str
    title: str
    compute: Callable[[Study], Table]

    @property
    def is_figure(self) -> bool:
        return self.name.startswith("figure")

    @property
    def needs_draws(self) -> bool:
        return self.name not in ("table1", "table4")

    def build(self, study: Study) -> Table:
        """Returns the exhibit's table, which for a figure holds what it plots.

        Raises `InputError` with what the draws lack.
        """
        try:
            table = self.compute(study)
            if self.is_figure and len({row["task"] for row in table.rows}) > MAX_PANELS:
                raise InputError(f"A figure shows at most {MAX_PANELS} tasks.")
        except InputError as error:
            raise InputError(f"{self.name} cannot be made. {error}") from error
        shown = {row["task"] for row in table.rows if self.needs_draws}
        notes = describe_faults(run for run in study.runs if run.configuration.task in shown)
        table = replace(table, heading=[self.title, *table.heading], notes=[*table.notes, *notes])
        if not self.is_figure:
            return table
        function, titles = f"vtc.paper.figures:{self.name}", {t: task_title(t) for t in shown}
        return replace(table, draw=partial(draw_with, function, table, study.series, titles.get))

    def files(self, folder: Path) -> list[Path]:
        """Returns the paths of all that is written for the exhibit in a folder."""
        endings = (*IMAGE_FILES, "csv") if self.is_figure else TABLE_FILES
        return [folder / f"{self.name}.{ending}" for ending in endings]

    def write_rows(self, table: Table, folder: Path) -> None:
        """Writes those of the exhibit's files that are not images."""
        for path in self.files(folder):
            if style := TABLE_FILES.get(path.suffix[1:]):
                write_bytes(path, render(table, style).encode(errors="backslashreplace"))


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
    ("Table 10: Quality and VTC", partial(main_table, metrics=("quality", "vtc"))),
    ("Table 11: Sensitivity to structural granularity", granularities),
    ("Table 12: Surface diversity and VTC", lambda s: main_table(s, ("surface", "vtc"), 2)),
    ("Table 13: Robustness under instance resampling", robustness_table),
    ("Section 6.3: The effects of temperature and thinking", task_tables.inference_effects),
    ("Figure 1: Coverage against attempts", figure_data.curves),
    ("Figure 2: Rank by quality and by VTC", partial(figure_data.measures, with_ranks=True)),
    ("Figure 3: Temperature and thinking, in quality and VTC", figure_data.measures),
)
GROUPS = {
    "tables": [each for each in EXHIBITS.values() if not each.is_figure],
    "all": list(EXHIBITS.values()),
}


def find_exhibit(name: str) -> Exhibit:
    """Returns the exhibit with a name such as table10, or raises and lists the names."""
    if name.lower() not in EXHIBITS:
        raise InputError(
            f"There is no exhibit {name!r}. Choose one of {', '.join(EXHIBITS | GROUPS)}."
        )
    return EXHIBITS[name.lower()]


def make_exhibits(exhibits: Sequence[Exhibit], study: Study) -> Made:
    """Returns each one's table, or what the draws lack for it, by its name."""
    made: Made = {}
    for exhibit in tracked(exhibits, "Computing", len(exhibits), "exhibits"):
        try:
            made[exhibit.name] = exhibit.build(study)
        except InputError as error:
            made[exhibit.name] = str(error.__cause__ or error)
    return made


def write_exhibits(made: Made, folder: Path) -> None:
    """Writes the rows of the exhibits that the draws support, and removes the others' files."""
    for name, table in tracked(made.items(), "Writing", len(made), "exhibits"):
        if isinstance(table, Table):
            EXHIBITS[name].write_rows(table, folder)
        else:
            for path in EXHIBITS[name].files(folder):  # they would pass for this study's
                path.unlink(missing_ok=True)
