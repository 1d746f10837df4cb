"""Decides whose draw each row is: its configuration, its instance and its number."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers.column_names import plain_name
from vtc.readers.csv_rows import Csv
from vtc.readers.rows import Rows
from vtc.readers.source import Codes, group_rows
from vtc.readers.table import DrawTable, Provenance
from vtc.records.draws import Configuration
from vtc.settings.options import LoadOptions

OWN_TASK = "own"
_PROVENANCE = ("settings_fingerprint", "settings", "toolchain", "pilot_of", "excluded_instances")


def read_configurations(
    rows: Rows, table: DrawTable, options: LoadOptions, *, scored: bool
) -> Codes:
    """Returns each row's index into the table's configurations, and adds those that are new."""
    names = [
        name for name in (*Configuration._fields, *_PROVENANCE, "version") if name in rows.columns
    ]
    if not scored:
        names = [name for name in names if name != "toolchain"]
    values = {name: rows.parse(name) for name in names}
    varying = [rows.columns[name].codes for name in names if len(values[name]) > 1]
    groups, first_rows = group_rows(varying or [np.zeros(rows.size, np.uint8)])

    stated: dict[str, Any] = dict(options)
    defaults = {"task": OWN_TASK if scored else None, "edition": options.get("edition")}
    defaults |= {"arm": "main", "model": rows.source.default_model}
    given = {
        name: stated[name]
        for name in ("task", "model", "thinking", "temperature")
        if name in stated
    }
    known = {configuration: index for index, configuration in enumerate(table.configurations)}
    stated_by_row = {
        row: {n: v for n in names if (v := values[n][rows.columns[n].codes[row]]) is not None}
        for row in first_rows.tolist()
    }
    if not rows.is_exact:
        _check_for_blanks(rows, {row: found | given for row, found in stated_by_row.items()})
    indices = []
    for row, found in stated_by_row.items():
        labels: dict[str, Any] = {"thinking": False} | defaults | found | given
        if labels["task"] is None:
            raise InputError(
                f"{rows.source.place(row)}: This draw names no task. Say which task these draws "
                "are of, with task=NAME."
            )
        configuration = Configuration(*(labels.get(name) for name in Configuration._fields))  # type: ignore[arg-type]
        provenance = Provenance(
            found.get("settings_fingerprint"),
            found.get("settings"),
            found.get("toolchain", {}),
            rows.source.is_release,
            found.get("pilot_of", 0),
            frozenset(found.get("excluded_instances", ())),
        )
        if configuration not in known:
            known[configuration] = len(known)
            table.configurations.append(configuration)
            table.provenance.append(provenance)
        indices.append(index := known[configuration])
        earlier = table.provenance[index]
        table.provenance[index] = earlier._replace(
            pilot_of=max(earlier.pilot_of, provenance.pilot_of),
            excluded=earlier.excluded | provenance.excluded,
        )
        if scored and (conflict := _conflict(table, index, provenance)):
            raise InputError(f"{rows.source.place(row)}: {conflict}")
    return groups if indices == list(range(len(indices))) else np.array(indices, np.uint32)[groups]


def _check_for_blanks(rows: Rows, stated: dict[int, dict[str, Any]]) -> None:
    """Refuses rows that lack a label of their fellows, as the rows of failed draws often do."""
    failed = rows.where("error", bool)
    for row, found in stated.items():
        needed = ["task", "model", "temperature", *["thinking"] * bool(failed[row])]
        blank = [name for name in needed if name in rows.columns and name not in found]
        if not blank or "settings_fingerprint" in found:
            continue
        for other, theirs in stated.items():
            agrees = all(theirs.get(n) == found[n] for n in Configuration._fields if n in found)
            if agrees and (name := next((n for n in blank if n in theirs), None)):
                raise InputError(
                    f"{rows.source.place(row)}: {name!r} is empty here, and {theirs[name]!r:.60} "
                    f"at {rows.source.place(other)}. Fill it in. `vtc score` can also give all "
                    f"rows the same, with {name}=VALUE."
                )


def _conflict(table: DrawTable, index: int, new: Provenance) -> str | None:
    configuration, first = table.configurations[index], table.provenance[index]
    if (new.settings_fingerprint, new.settings) != (first.settings_fingerprint, first.settings):
        return (
            f"This draw of {configuration} was made with other settings than that "
            "configuration's earlier draws. Give one of the two runs another model name."
        )
    if "scorer" in new.toolchain:
        version = table.scorer_versions.setdefault(configuration.task, new.toolchain["scorer"])
        if version != new.toolchain["scorer"]:
            return (
                f"This draw was scored by another version of the {configuration.task} scorer than "
                "earlier draws. Run `vtc score` on all of them."
            )
        if "scorer" not in first.toolchain:
            table.provenance[index] = first._replace(toolchain=new.toolchain)
    return None


def read_instances(rows: Rows, options: LoadOptions) -> pl.Series:
    if "instance" not in rows.columns:
        raise rows.lacks(
            "'instance'", "Name the column of the prompt's id with columns.instance=NAME."
        )
    column, names = rows.columns["instance"], rows.parse("instance")
    rows.refuse(
        column.where([name is None for name in names]),
        "The field 'instance' is missing. Give every row the id of its prompt.",
    )
    if "ids" in options:
        ids = _read_ids(Path(options["ids"]))
        for theirs in (name for name in names if name not in ids):
            rows.refuse(
                column.where([n == theirs for n in names]),
                f"{options['ids']} has no id {theirs!r}. Add a row for it there.",
            )
        names = [ids[name] for name in names]
    return column.expand(pl.Series("instance", names, pl.Categorical))


def with_draw_numbers(rows: Rows, draws: pl.DataFrame, table: DrawTable) -> pl.DataFrame:
    """Adds `chain` and `draw`. Rows without a number are numbered in their order, from 0."""
    draws = draws.with_columns(rows.typed("chain", pl.Int64), rows.typed("draw", pl.Int64))
    is_chained = np.array([each.arm == "chain" for each in table.configurations])
    if is_chained.any() or "chain" in rows.columns:
        wrong = (
            is_chained[draws["configuration"].to_numpy()] != draws["chain"].is_not_null().to_numpy()
        )
        rows.refuse(wrong, "A draw has a 'chain' number if, and only if, its 'arm' is 'chain'.")
    if not draws["draw"].has_nulls():
        return draws
    if column := rows.columns.get("draw"):
        blank = column.where(column.texts.is_not_null()) & draws["draw"].is_null().to_numpy()
        rows.refuse(blank, "'draw' is empty, and must be a number.")
    position = pl.col("draw").is_null().cum_sum().over("configuration", "instance", "chain") - 1
    return draws.with_columns(pl.col("draw").fill_null(position))


def _read_ids(path: Path) -> dict[str, str]:
    ids: dict[str, str] = {}
    for place, cells in Csv(name=str(path), file=path, key="instance").objects():
        row = {plain_name(name): cell.strip() for name, cell in cells.items()}
        if not (row.get("id") and row.get("instance")):
            raise InputError(f"{place}: Each row needs the other tool's 'id' and vtc's 'instance'.")
        if ids.setdefault(row["id"], row["instance"]) != row["instance"]:
            raise InputError(
                f"{place}: The id {row['id']!r} stands for two instances. Keep one row for it."
            )
    return ids
