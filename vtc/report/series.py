"""Gives each configuration one colour and one marker, for all figures and for the report."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple, Self

from vtc.records.draws import Variant
from vtc.records.labels import describe_labels, labels_in, subgroup_column
from vtc.report.grid import Row

# Okabe and Ito's, which people with a colour vision deficiency can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BASELINE_COLOUR = "#707070"
MARKERS = "osD^v<>PX"  # as matplotlib names them
MAX_PANELS = 30


class Series(NamedTuple):
    """Names one curve of a figure, which is a configuration whatever its task."""

    variant: Variant
    arm: str

    @classmethod
    def of(cls, row: Row) -> Self:
        """Returns the series that a row of a result belongs to."""
        variant = Variant(row["model"], row["thinking"], row["temperature"], labels_in(row))
        return cls(variant, row.get("arm", "main"))

    def __str__(self) -> str:
        return str(self.variant) if self.arm == "main" else f"{self.variant} ({self.arm})"


def subgroup_of(row: Row) -> str:
    """Names the instances that a row is about, if `by=` has split them. Otherwise it is empty."""
    if (column := subgroup_column(row)) is None:
        return ""
    return "all instances" if row[column] is None else describe_labels(((column, row[column]),))[0]


def look_of(series: Series, order: Sequence[Series]) -> dict[str, str]:
    """Returns a series' colour and marker, by its position in `leaders_first`.

    The first 63 all differ, and baselines are grey.
    """
    position = order.index(series)
    colour = BASELINE_COLOUR if series.variant.is_baseline else COLOURS[position % len(COLOURS)]
    return {"color": colour, "marker": MARKERS[position % len(MARKERS)]}


def leaders_first(rows: Iterable[Row]) -> list[Series]:
    """Orders the series of some coverage curves by how much a reader will want to see them.

    Each task's leader at its largest budget comes first, then each one's at its smallest, and then
    the others by their rank at the largest. Chains, controls and baselines come last.
    """
    tasks: dict[object, dict[Series, list[float]]] = {}
    for row in rows:
        curves = tasks.setdefault((row["task"], row["edition"], row["arm"], subgroup_of(row)), {})
        curves.setdefault(Series.of(row), []).extend([] if row["vtc"] is None else [row["vtc"]])
    orders = []
    for curves in tasks.values():
        ranked = [s for s, values in curves.items() if any(values) and not s.variant.is_baseline]
        early, late = (sorted(ranked, key=lambda s: -round(curves[s][at], 9)) for at in (0, -1))
        orders.append([*late[:1], *early[:1], *late[1:]])
    every = [*filter(None, chain(*zip_longest(*orders))), *chain(*tasks.values())]
    return sorted(dict.fromkeys(every), key=lambda s: (s.arm != "main", s.variant.is_baseline))
