"""Derives what a release states about its scores. `release` writes it, and `verify` checks it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from vtc.analysis.curves import Rows, curve_rows
from vtc.analysis.runs import ScoredRun
from vtc.errors import InputError
from vtc.paper.exhibits import EXHIBITS
from vtc.paper.study import Study
from vtc.records.draws import CONFIGURATION_FIELDS, Configuration, Draw, ScoredDraw
from vtc.records.labels import SIZE_COLUMNS
from vtc.report.series import Series
from vtc.utils.fingerprint import fingerprint

DRAW_FINGERPRINT = "draw_fingerprint"
# Fixed by each release format, so that none can be dropped unnoticed.
TABLES = {
    1: ["table10", "table11", "table12"],
    2: [*(f"table{number}" for number in (2, 3, 5, 6, 7, 9, 10, 11, 12, 13)), "section6.3"],
}
TABLES[4] = TABLES[3] = TABLES[2]
_LAST_FORMAT_THAT_NARROWS = 3

Items = tuple[tuple[str, str], ...]
_origin = attrgetter(*CONFIGURATION_FIELDS, "generator", "toolchain")


def compute_results(study: Study, version: int) -> dict[str, Rows]:
    """Returns the rows of each table that a release of this format version stores."""
    if version <= _LAST_FORMAT_THAT_NARROWS:
        study = replace(study, runs=_narrowed_to_pilots(study.every_run))
    # The manifest has each configuration's size.
    coverage = [
        {name: value for name, value in row.items() if name not in SIZE_COLUMNS}
        for row in curve_rows(study.every_run, None, study.intervals)
    ]
    return {"coverage": coverage, **_tables(study, TABLES[version])}


def _narrowed_to_pilots(runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """Cuts runs down to their smallest pilot, as the results of older releases did."""

    def group(run: ScoredRun) -> object:
        return *run.configuration[:2], run.configuration.arm == "main"

    largest_first = sorted(runs, key=lambda run: -len(run.names))
    smallest = {group(run): run for run in largest_first if run.is_pilot}
    return [
        run.on(pilot.instances) if pilot.is_smaller_pilot_than(run) else run
        for run in runs
        for pilot in [smallest.get(group(run), run)]
    ]


def _tables(study: Study, names: Iterable[str]) -> dict[str, Rows]:
    """Returns the rows of some tables. One that the draws cannot support has none."""
    tables: dict[str, Rows] = {}
    for name in names:
        try:
            rows = EXHIBITS[name].build(study).rows
        except InputError:
            rows = []
        if rows and "model" in rows[0]:
            rows = sorted(rows, key=lambda row: Series.of(row).variant.stored_order())
        tables[name] = rows
    return tables


class Versions:
    """Gathers what each configuration was drawn and scored with, while its scores pass by."""

    def __init__(self) -> None:
        self._versions: defaultdict[Configuration, set[tuple[str, Items]]] = defaultdict(set)
        self._last: object = None

    def add(self, score: ScoredDraw) -> None:
        # Neighbours mostly agree, and comparing is quicker than adding.
        if (current := _origin(score)) != self._last:
            self._last = current
            for field in ("generator", "toolchain"):
                if versions := getattr(score, field):
                    self._versions[score.configuration].add(
                        (field, tuple(sorted(versions.items())))
                    )

    def describe(self, runs: Sequence[ScoredRun]) -> Rows:
        """Returns the manifest's row for each configuration."""
        return [
            {
                **run.configuration.as_row(),
                "instances": len(run.names),
                "draws": len(run.draws),
                "statuses": dict(sorted((s, n) for s, n in run.statuses.items() if s)),
                "settings": run.provenance.settings,
                "generators": self._distinct(run.configuration, "generator"),
                "toolchains": self._distinct(run.configuration, "toolchain"),
            }
            for run in runs
        ]

    def _distinct(self, configuration: Configuration, field: str) -> list[dict[str, str]]:
        found = sorted(self._versions[configuration])
        return [dict(items) for name, items in found if name == field]


def content_fingerprint(draw: Draw) -> str:
    """Ties a score to the very reply that it was given for."""
    return fingerprint([draw.output, draw.trace, draw.answer])
