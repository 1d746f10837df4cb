"""Defines the one table of draws that every command works from."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from vtc.readers.columns import group_rows
from vtc.readers.source import Source
from vtc.records.draws import Configuration, DrawKey
from vtc.settings.options import LoadOptions
from vtc.utils.console import some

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
    """Says how a configuration's draws were made and scored."""

    settings_fingerprint: str | None
    settings: dict[str, Any] | None
    toolchain: dict[str, str]
    is_released: bool
    pilot_of: int  # the instances of the whole run, or 0 if no draw was made as part of a pilot
    excluded: frozenset[str]  # instances that the user left out, now or at an earlier stage
    left_out: tuple[str, ...] = ()  # a heading's lines about other runs that a result lacks

    @property
    def whole_size(self) -> int:
        """Returns how many instances the whole run of a pilot has, after any exclusions."""
        return self.pilot_of - len(self.excluded)


@dataclass
class DrawTable:
    """Holds draws without their replies. `vtc.readers.records` gives those, if they were kept."""

    options: LoadOptions
    draws: pl.DataFrame = field(default_factory=pl.DataFrame)
    """A row for each draw: `row`, the columns of `KEY`, and `error`. Scored draws also have
    `status`, `quality`, `instance_fingerprint`, `input_tokens`, `output_tokens`,
    `failed_self_test`, and as JSON `set_measures` and the `group` that `by=` names.
    `configuration` is an index into `configurations`. `row` counts through all
    sources, and is null for a draw that none has."""
    outcomes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """A row for each outcome of a draw: its `row` and `KEY`, `unit`, `outcome` and `weight`."""
    configurations: list[Configuration] = field(default_factory=list)
    provenance: list[Provenance] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)
    """Those of our columns that some source has."""
    stated_models: set[str] = field(default_factory=set)
    """The models that the sources themselves name."""
    kept: IO[bytes] | None = None
    """A temporary file with the sources' whole rows, so that no input has to be read twice."""
    scorer_versions: dict[str, str] = field(default_factory=dict)
    """The version of each task's scorer."""

    @cached_property
    def instances(self) -> dict[int, pl.Series]:
        """Returns each configuration's instances, in the order of their names."""
        pairs = self.draws.select("configuration", "instance")
        _, first_rows = group_rows([each.to_physical().to_numpy() for each in pairs])
        ordered = pairs[first_rows].sort(pairs.columns)
        return {index: each["instance"] for index, each in by_configuration(ordered).items()}

    @property
    def size(self) -> int:
        """Returns the number of rows in all sources."""
        return sum(source.size for source in self.sources)

    def place(self, row: int) -> str:
        """Returns the words that name a row in a message."""
        for source in self.sources:
            if row < source.size:
                break
            row -= source.size
        return source.place(row)

    def describe_sources(self) -> str:
        return some((source.name for source in self.sources), 3)

    def key(self, draw: dict[str, Any]) -> DrawKey:
        configuration = self.configurations[draw["configuration"]]
        return DrawKey(configuration, draw["instance"], draw["chain"], draw["draw"])
