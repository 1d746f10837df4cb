"""Recomputes what the paper derives from its own tables.

A printed number stands for every value that rounds to it. So each claim is computed at face value,
and on many sets of values drawn from within those intervals. It agrees within rounding if one such
set gives it, together with the numbers printed beside it.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from vtc import stats
from vtc.paper import claims
from vtc.paper.claims import ALL, Claims, Results
from vtc.paper.printed import Printed, paper_folder, read_cells, read_claims, read_leaders
from vtc.records.draws import Variant
from vtc.stats import Array
from vtc.utils.checks import Check, Verdict, expect
from vtc.utils.console import some
from vtc.utils.fingerprint import file_sha256

SAMPLES = 20_000
_SLACK = 1e-9
Key = tuple[str, str]
Column = tuple[str, str]  # a table and a metric

# Columns that print the same quantity.
_REPEATED: list[tuple[Column, Column]] = [
    (("table10", "vtc"), ("table12", "vtc")),
    (("table10", "vtc"), ("table11", "scaffold")),
    (("table10", "quality"), ("table11", "vtc_at_1")),
    (("table11", "molecule"), ("table12", "surface")),
]
# Appendix D.1: an attempt has at most one outcome there, so VTC@1 is the quality.
_ONE_OUTCOME = ("molecule", "repair")


def audit_paper() -> Iterator[Check]:
    """Yields a check for each number that the paper derives from its own tables."""
    yield _check_transcription()
    yield from _check_repeated_columns()
    random = np.random.RandomState(0)
    main = _results(random, "table11", "table12", "table10")
    for task, (_, values) in main.items():
        values["vtc_at_1"] = values["quality"] + (0 if task in _ONE_OUTCOME else np.nan)
    chained = _results(random, "table5", "table6", "table7")

    selection, effects = claims.selection(main), claims.inference_effects(main)
    yield from _judge("table2", selection, lambda key: (key[0], key[1].partition("_")[0]))
    yield from _judge("table3", claims.chaining(chained), lambda key: key[0])
    table9 = claims.budget_change(main) | _totals_of_printed_rows("table9", random)
    yield from _judge("table9", table9, lambda key: key[0])
    table13 = selection | _leader_deltas(main) | _temperature(effects)
    yield from _judge("table13", table13, lambda key: key)
    yield Check("table13: intervals", "as printed", "n/a", "needs the draws")
    yield from _judge("section6.3", effects, lambda key: key[1].partition("_")[0])
    yield from _judge("appendixB.1", _chaining_counts(chained), lambda key: key[0])
    yield from _judge("appendixD.3", _granularity(main["molecule"]), lambda key: key)
    yield from _check_leaders(main)
    yield from _reference_regrets(main)


def _check_transcription() -> Check:
    """Checks the files' checksums, since many cells enter no claim that would show a change."""
    lines = (paper_folder() / "SHA256SUMS").read_text(encoding="utf-8").splitlines()
    listed = {name: digest for digest, name in map(str.split, lines)}
    found = {path.name: file_sha256(path) for path in paper_folder().glob("*.csv")}
    changed = sorted(name for name in listed | found if listed.get(name) != found.get(name))
    actual = f"changed: {some(changed)}" if changed else f"{len(found)} files"
    return expect("the printed tables are as transcribed", f"{len(listed)} files", actual)


def _check_repeated_columns() -> Iterator[Check]:
    for (table, metric), (other_table, other_metric) in _REPEATED:
        others = read_cells(other_table)
        for task, columns in read_cells(table).items():
            if task not in others:
                continue
            first, second = columns[metric], others[task][other_metric]
            apart = [label for label in first if not _overlap(first[label], second[label])]
            equal = all(f"{first[n].value:.{second[n].decimals}f}" == second[n].text for n in first)
            verdict = _verdict(at_face_value=equal and not apart, within_rounding=not apart)
            actual = f"not {some(apart)}" if apart else f"{len(first)} equal"
            name = f"{table}: {task} {metric} is {other_table}'s {other_metric}"
            yield Check(name, f"{len(second)} cells", actual, verdict)


def _results(random: np.random.RandomState, *tables: str) -> dict[str, Results]:
    """Reads tables, with the face values in row 0. Of two with one metric, the later counts."""
    tasks: dict[str, Results] = {}
    for task, columns in (pair for table in tables for pair in read_cells(table).items()):
        for metric, cells in columns.items():
            labels, values = tasks.setdefault(task, Results(sorted(cells, key=Variant.order), {}))
            values[metric] = _spread([cells[label] for label in labels], random)
    return tasks


def _spread(cells: list[Printed], random: np.random.RandomState) -> Array:
    offsets = random.uniform(-1, 1, (1 + SAMPLES, len(cells)))
    offsets[0] = 0
    values, half_steps = np.array([(cell.value, cell.half_step) for cell in cells]).T
    return np.asarray(values + offsets * half_steps)


def _judge(table: str, computed: Claims, beside: Callable[[Key], object]) -> Iterator[Check]:
    """Checks a table. Numbers for which `beside` is equal must come from one set of values."""
    printed = read_claims(table)
    known = {key: computed[key] for key in printed if not np.isnan(computed.get(key, np.nan)).any()}
    hits = {key: _rounds_to(values, printed[key]) for key, values in known.items()}
    for key, cell in printed.items():
        name = f"{table}: {' '.join(key)}"
        if key not in known:
            yield Check(name, cell.text, "n/a", "needs the draws")
            continue
        # One that no set gives is wrong by itself, and says nothing about its neighbours.
        group = [
            each for other, each in hits.items() if beside(other) == beside(key) and each.any()
        ]
        together = np.all([hits[key], *group], axis=0)
        face, low, high = (
            f"{n:.{cell.decimals}f}" for n in (known[key][0], known[key].min(), known[key].max())
        )
        actual = face if hits[key][0] else f"{face} at face value, {low} to {high} within rounding"
        yield Check(
            name, cell.text, actual, _verdict(hits[key][0] and together.any(), together.any())
        )


def _totals_of_printed_rows(table: str, random: np.random.RandomState) -> Claims:
    rows = {}
    for key, cell in read_claims(table).items():
        if key[0] != ALL:
            values = _spread([cell], random)[:, 0]
            rows[key] = values if cell.decimals else values.round()  # a count is exact
    return claims.totals(rows)


def _leader_deltas(main: Mapping[str, Results]) -> Claims:
    named = read_leaders()
    deltas: Claims = {}
    for task, results in main.items():
        if (task, "vtc") in named:
            pair = (results.labels.index(named[task, metric]) for metric in ("vtc_at_1", "vtc"))
            deltas |= {(task, m): each for m, each in claims.leader_deltas(results, *pair).items()}
    return deltas


def _temperature(effects: Claims) -> Claims:
    """Returns Table 13's counts. Of those above zero, only the total follows from others."""
    counts = read_claims("table13").items()
    total = sum(p.value for (task, m), p in counts if m == "temperature_above_zero" and task != ALL)
    raised = effects[ALL, "temperature_vtc_up"]
    return {
        (ALL, "temperature_positive"): raised,
        (ALL, "temperature_above_zero"): np.full_like(raised, total),
    }


def _chaining_counts(chained: Mapping[str, Results]) -> Claims:
    counts: Claims = {}
    for measure in ("vtc", "quality", "surface"):
        tasks = {task: each for task, each in chained.items() if f"{measure}_iid" in each.values}
        counts |= {
            (task, f"{measure}_{m}"): n for (task, m), n in claims.chaining(tasks, measure).items()
        }
    return counts


def _granularity(results: Results) -> Claims:
    values, found = results.values, {}
    for unit in ("molecule", "ring_system"):
        # In parts, since ranks with ties compare all pairs.
        parts = zip(*(np.array_split(values[name], 20) for name in ("scaffold", unit)), strict=True)
        found[f"{unit}_spearman"] = np.concatenate([stats.spearman(*part) for part in parts])
        found[f"{unit}_agreement"] = stats.top_agreement(values[unit], values["scaffold"])
    for name, leading in (("one_draw", "vtc_at_1"), ("its", "ring_system")):
        leaders = stats.rank_order(values[leading])[:, :1]
        found[f"ring_system_of_{name}_leader"] = np.take_along_axis(
            values["ring_system"], leaders, 1
        )[:, 0]
    return {("molecule", metric): each for metric, each in found.items()}


def _reference_regrets(main: Mapping[str, Results]) -> Iterator[Check]:
    """Sets each printed regret beside two points that follow from Table 10 and are not printed."""
    found, printed = claims.reference_regrets(main), read_claims("table2")
    for task in [*main, ALL]:
        cell = printed[task, "quality_regret_percent"]
        floor, random = found[task, "floor_percent"], found[task, "random_percent"]
        judgement = "worse" if cell.value > random[0] else "better"
        yield Check(
            f"reference regrets: {task}",
            f"{cell.text} by quality, not below the floor",
            f"floor {floor[0]:.1f}, at random {random[0]:.1f}: quality is {judgement} than chance",
            _verdict(cell.value >= floor[0], cell.value + cell.half_step >= floor.min()),
        )


def _check_leaders(main: Mapping[str, Results]) -> Iterator[Check]:
    for (task, metric), label in read_leaders().items():
        labels, values = main[task]
        name = f"leader of {task} by {metric}"
        if np.isnan(values[metric]).any():
            yield Check(name, str(label), "n/a", "needs the draws")
            continue
        leaders = stats.rank_order(values[metric])[:, 0]
        hits = leaders == labels.index(label)
        yield Check(name, str(label), str(labels[leaders[0]]), _verdict(hits[0], hits.any()))


def _rounds_to(values: Array, cell: Printed) -> NDArray[np.bool_]:
    return np.asarray(np.abs(values - cell.value) <= cell.half_step + _SLACK)


def _overlap(first: Printed, second: Printed) -> bool:
    return abs(first.value - second.value) < first.half_step + second.half_step - _SLACK


def _verdict(at_face_value: object, within_rounding: object) -> Verdict:
    return (
        "agrees" if at_face_value else "agrees within rounding" if within_rounding else "disagrees"
    )
