"""The one table of draws that every command works from."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from vtc.readers.column_names import ColumnNames
from vtc.readers.source import Source, group_rows
from vtc.records.draws import Configuration, DrawKey

KEY = ["configuration", "instance", "chain", "draw"]


def by_configuration(frame: pl.DataFrame) -> dict[int, pl.DataFrame]:
    """Splits rows by configuration, without copying them if they stand together already."""
    if not frame["configuration"].is_sorted():
        frame = frame.sort("configuration", maintain_order=True)
    indices = frame["configuration"].to_numpy()
    present = frame["configuration"].unique().sort().to_numpy()
    starts = [*np.searchsorted(indices, present).tolist(), len(frame)]
    return {
        index: frame[a:b] for index, (a, b) in zip(present.tolist(), pairwise(starts), strict=True)
    }


class Provenance(NamedTuple):
    """How a configuration's draws were made and scored."""

    settings_fingerprint: str | None
    settings: dict[str, Any] | None
    toolchain: dict[str, str]
    is_released: bool
    pilot_of: int  # the instances of the whole run, or 0 if no draw was made as part of a pilot
    excluded: frozenset[str]  # instances that the user left out, now or at an earlier stage

    def is_pilot(self, instances: int) -> bool:
        """Tells whether a run of so many instances is a sample of a larger one."""
        return instances + len(self.excluded) < self.pilot_of


@dataclass
class DrawTable:
    """Draws without their replies, which `vtc.readers.records` reads again when they are needed."""

    names: ColumnNames
    draws: pl.DataFrame = field(default_factory=pl.DataFrame)
    """A row for each draw: `row`, the columns of `KEY`, `instance_fingerprint`, `error`, `status`,
    `quality`, `output_tokens`, `set_measures` (as JSON) and `failed_self_test`.
    `configuration` is an index into
    `configurations`. `row` counts through all sources, and is null for a draw that none has."""
    outcomes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """A row for each outcome of a draw: its `row` and `KEY`, `unit`, `outcome` and `weight`."""
    configurations: list[Configuration] = field(default_factory=list)
    provenance: list[Provenance] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    first_rows: list[int] = field(default_factory=list)
    """Each source's first `row`."""
    scorer_versions: dict[str, str] = field(default_factory=dict)
    """By task."""

    @cached_property
    def instances(self) -> dict[int, pl.Series]:
        """Each configuration's instances, in the order of their names."""
        pairs = self.draws.select("configuration", "instance")
        _, first_rows = group_rows([each.to_physical().to_numpy() for each in pairs])
        ordered = pairs[first_rows].sort(pairs.columns)
        return {index: each["instance"] for index, each in by_configuration(ordered).items()}

    def only(self, wanted: pl.Expr) -> Self:
        """Returns the draws whose columns of `KEY` meet a condition."""
        return replace(self, draws=self.draws.filter(wanted), outcomes=self.outcomes.filter(wanted))

    def place(self, row: int) -> str:
        index = bisect_right(self.first_rows, row) - 1
        return self.sources[index].place(row - self.first_rows[index])

    def key(self, draw: dict[str, Any]) -> DrawKey:
        configuration = self.configurations[draw["configuration"]]
        return DrawKey(configuration, draw["instance"], draw["chain"], draw["draw"])
