"""Reads the paper's printed numbers from artifact/paper."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vtc.records.draws import Variant
from vtc.utils.paths import bundled


class Printed(NamedTuple):
    """Holds a number as it was printed, which stands for every value that rounds to it."""

    text: str

    @property
    def value(self) -> float:
        return float(self.text)

    @property
    def decimals(self) -> int:
        return len(self.text.partition(".")[2])

    @property
    def half_step(self) -> float:
        return 0.5 * 10.0**-self.decimals


def paper_folder() -> Path:
    """Returns the folder with the transcriptions of the paper's tables."""
    return bundled("artifact", "paper")


def read_cells(table: str) -> dict[str, dict[str, dict[Variant, Printed]]]:
    """Returns a table of configurations, by task and metric."""
    cells: dict[str, dict[str, dict[Variant, Printed]]] = {}
    for row in _rows(table):
        column = cells.setdefault(row["task"], {}).setdefault(row["metric"], {})
        column[_label(row)] = Printed(row["value"])
    return cells


def read_claims(table: str, column: str = "value") -> dict[tuple[str, str], Printed]:
    """Returns a table of tasks, by task and metric."""
    return {(r["task"], r["metric"]): Printed(r[column]) for r in _rows(table) if r[column]}


def read_leaders() -> dict[tuple[str, str], Variant]:
    """Returns the leaders that Table 13 and appendix D.3 name, by task and measure."""
    return {(row["task"], row["metric"]): _label(row) for row in _rows("leaders")}


def printed_label(label: Variant, printed: set[str]) -> Variant:
    """Returns a checkpoint such as Qwen/Qwen3.6-27B-FP8 under its printed name, if it has one."""
    name = label.model.rpartition("/")[2].lower().removesuffix("-fp8")
    return label._replace(model=next((p for p in printed if p.lower() == name), label.model))


def _rows(table: str) -> Iterator[dict[str, str]]:
    with (paper_folder() / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def _label(row: dict[str, str]) -> Variant:
    return Variant(row["model"], row["thinking"] == "true", float(row["temperature"]))
