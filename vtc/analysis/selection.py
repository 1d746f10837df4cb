"""Picks out what a setting names: one configuration, or a subgroup of the instances."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from vtc.analysis.curves import Rows
from vtc.analysis.runs import ScoredRun
from vtc.errors import InputError
from vtc.readers import DrawTable
from vtc.records.draws import CONFIGURATION_FIELDS, FIELD_TYPES, Configuration
from vtc.records.labels import METHOD, LabelValue, describe_labels, label_value, natural_key
from vtc.settings.options import PLAIN, Choice
from vtc.settings.parsing import convert_value
from vtc.utils.console import some
from vtc.utils.grouping import grouped


class Subgroup(NamedTuple):
    """Holds the instances with one value in the column that `by=` names, or else all instances."""

    column: str | None = None
    value: LabelValue | None = None
    instances: list[tuple[str, str]] | None = None  # each after its task

    @property
    def suffix(self) -> str:
        """Returns the words that follow a task's name wherever a result is about this subgroup."""
        if self.column is None or self.value is None:
            return ", all instances" if self.column else ""
        return f", {describe_labels(((self.column, self.value),))[0]}"

    def of(self, runs: Sequence[ScoredRun]) -> list[ScoredRun]:
        """Narrows some runs to these instances, and drops those that have none of them."""
        if self.instances is None:
            return list(runs)
        narrowed = (
            run.on([name for task, name in self.instances if task == run.configuration.task])
            for run in runs
        )
        return [run for run in narrowed if len(run.names)]

    def marked(self, rows: Rows) -> Rows:
        """Gives some rows a first column that says which subgroup they are about."""
        return [{self.column: self.value} | row for row in rows] if self.column else rows


def subgroups(column: str | None, *tables: DrawTable) -> list[Subgroup]:
    """Returns a subgroup for each value of a column, and then one of all instances."""
    if column is None:
        return [Subgroup()]
    values: dict[tuple[str, str], LabelValue] = {}  # by task and instance
    for table in tables:
        stated = table.draws.select("configuration", "instance", "group").drop_nulls()
        for index, instance, text in stated.unique(maintain_order=True).rows():
            task, value = table.configurations[index].task, json.loads(text)
            if (first := values.setdefault((task, instance), value)) != value:
                raise InputError(
                    f"by={column} needs one value for each instance, and {instance!r} has both "
                    f"{first!r:.60} and {value!r:.60}. If the column describes a configuration, "
                    f"use labels=[{column}]."
                )
    for table in tables:
        for index, instances in table.instances.items():
            task = table.configurations[index].task
            if lacking := [name for name in instances if (task, name) not in values]:
                raise InputError(
                    f"The instance {lacking[0]!r} of {task} has no value for by={column}. Fill it "
                    "in, or leave the instance out with exclude=."
                )
    members = grouped(values, values.__getitem__)
    ordered = sorted(members, key=natural_key)
    return [*(Subgroup(column, value, members[value]) for value in ordered), Subgroup(column)]


def matching(runs: Sequence[ScoredRun], choice: Choice, setting: str) -> list[ScoredRun]:
    """Returns the runs that have some columns' values, or else a name.

    A name is a configuration's whole name as vtc prints it, or else a model or a label's value.
    """
    if isinstance(choice, dict):
        wanted = {name: _typed(name, value, setting) for name, value in choice.items()}
        return [run for run in runs if _has(run.configuration, wanted)]
    return [run for run in runs if str(run.configuration.variant) == choice] or [
        run
        for run in runs
        if run.configuration.model == choice
        or label_value(choice) in ({METHOD: PLAIN} | dict(run.configuration.labels)).values()
    ]


def only_one(found: Sequence[ScoredRun], among: Sequence[ScoredRun], setting: str) -> ScoredRun:
    """Returns the run that a setting has matched, or says how to choose exactly one."""
    if len(found) == 1:
        return found[0]
    candidates = [run.configuration for run in found or among]
    labels = dict.fromkeys(name for each in candidates for name, _ in each.labels)
    columns = (
        f"{setting}.{name}=" for name in ("model", *labels, "thinking", "temperature", "arm")
    )
    subject = "against=" if setting == "against" else f"Side {setting.upper()}"
    raise InputError(
        f"{subject} must be one configuration, and {'it has' if found else 'is none of'} "
        f"{some(candidates, 8)}. Choose one configuration with {', '.join(columns)}."
    )


def _typed(name: str, value: object, setting: str) -> object:
    if name not in CONFIGURATION_FIELDS:
        return label_value(value) if isinstance(value, str) else value
    try:
        return value if value is None else convert_value(value, FIELD_TYPES[name])
    except ValueError as error:
        raise InputError(
            f"The setting '{setting}.{name}' cannot be {value!r:.60}: {error}."
        ) from error


def _has(configuration: Configuration, wanted: dict[str, Any]) -> bool:
    row = {METHOD: PLAIN} | configuration.as_row()
    return all(row.get(name) == value for name, value in wanted.items())
