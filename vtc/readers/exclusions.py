"""Leaves out the instances that the user names, and refuses draws that have no verdict."""

from collections.abc import Sequence

import polars as pl

from vtc.errors import InputError, MissingDraws
from vtc.readers.rows import Rows
from vtc.readers.source import Flags
from vtc.readers.table import DrawTable
from vtc.records.draws import NOT_SCORED
from vtc.settings.options import ReadOptions, as_list
from vtc.utils.console import some


def excluded_rows(draws: pl.DataFrame, table: DrawTable, options: ReadOptions) -> Flags:
    """Flags the rows of excluded instances, and notes those instances in the table."""
    flags = pl.zeros(len(draws), pl.Boolean, eager=True)
    for index in draws["configuration"].unique() if options.get("exclude") else ():
        ours = draws["configuration"] == index
        names = _names_in(table.configurations[index].task, options["exclude"])
        flags |= (found := ours & draws["instance"].is_in(names))
        provenance = table.provenance[index]
        excluded = provenance.excluded.union(draws["instance"].filter(found).unique())
        table.provenance[index] = provenance._replace(excluded=excluded)
    return flags.to_numpy()


def check_exclusions(options: ReadOptions, *tables: DrawTable) -> None:
    """Refuses a name that none of the tables has, since it may be a slip."""
    known = {
        name
        for table in tables
        for configuration, provenance in zip(table.configurations, table.provenance, strict=True)
        for instance in provenance.excluded
        for name in (instance, f"{configuration.task}/{instance}")
    }
    if unknown := [repr(name) for name in options.get("exclude", ()) if name not in known]:
        raise InputError(f"exclude= names {some(unknown)}, and these draws have no such instance")


def check_all_have_verdicts(rows: Rows, draws: pl.DataFrame, excluded: Flags) -> None:
    """Refuses the rows that scoring had to leave without a verdict. They are never failures."""
    if NOT_SCORED not in rows.columns:
        return
    unscored = draws.with_columns(rows.typed(NOT_SCORED, pl.String)).filter(~excluded)
    if reasons := dict(unscored.select("instance", NOT_SCORED).drop_nulls().iter_rows()):
        name, reason = next(iter(reasons.items()))
        raise MissingDraws(
            f"{rows.source.name} is incomplete, since {name!r} could not be scored: {reason:.300}\n"
            f"Run `vtc score` again once that is mended. To go on without every instance that "
            f"has no scores, add {exclude_setting(list(reasons))}"
        )


def exclude_setting(instances: Sequence[str]) -> str:
    """Spells the setting that leaves out some instances."""
    return f"exclude={as_list(instances)}"


def _names_in(task: str, names: Sequence[str]) -> list[str]:
    return [*names, *(name.removeprefix(f"{task}/") for name in names)]
