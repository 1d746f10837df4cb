"""Scores a release's raw draws again and compares the verdicts with the stored ones."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from vtc.analysis.curves import Rows
from vtc.analysis.runs import collect
from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.paper.study import Study
from vtc.records.blocks import as_blocks
from vtc.records.draws import Draw, DrawKey, ScoredDraw, Verdict
from vtc.records.editions import Edition, find_edition
from vtc.release.compare import compare_rows
from vtc.release.results import CELL_TABLES, compute_tables
from vtc.scoring.pending import open_pending_draws
from vtc.scoring.scorer import EditionScorer, check_instance
from vtc.settings.compose import task_settings
from vtc.tasks.registry import installed_tasks, load_task
from vtc.utils.checks import Check, brief
from vtc.utils.console import some


def rescore_checks(
    draws: Mapping[DrawKey, Draw],
    scores: Mapping[DrawKey, ScoredDraw],
    editions: Sequence[Edition],
    study: Study,
    executor: Executor,
) -> Iterator[Check]:
    groups: dict[tuple[str, str | None], list[ScoredDraw]] = {}
    for score in scores.values():
        groups.setdefault((score.task, score.edition), []).append(score)
    carried: dict[object, Edition] = {(e.task, e.name): e for e in editions}
    for (task_name, edition_name), stored in groups.items():
        name = f"rescore {task_name}" + (f" ({edition_name})" if edition_name else "")
        edition = carried.get(stored[0].task_edition)
        raw = [draws[score.key] for score in stored if score.key in draws]
        try:
            if not raw:
                raise Unavailable("the release has no raw draws of this task")
            _require_same_scorer(task_name, stored)
            edition = edition or find_edition(*stored[0].task_edition)
            scorer = EditionScorer(edition, reuse_verdicts=False)
        except (InputError, Unavailable) as reason:
            yield Check(name, f"{len(stored)} draws", str(reason), "skipped")
            continue
        verdicts = _verdicts(scorer, raw, executor)
        rescored = {draw.key: verdict for draw, verdict in zip(raw, verdicts, strict=True)}
        yield from _compare(name, stored, rescored, study)


def _verdicts(
    scorer: EditionScorer, draws: Sequence[Draw], executor: Executor
) -> Iterator[Verdict | Unavailable]:
    with open_pending_draws() as pending:
        for draw in draws:
            check_instance(draw, scorer.edition, str(draw.key))
            pending.add(draw, str(draw.key))
        scorer.score(pending, executor)
        for row in pending.scored():
            if row.verdict is None:
                yield scorer.refusals[row.target.instance]
            else:
                measures = row.measures and json.loads(row.measures)
                yield Verdict(**json.loads(row.verdict))._replace(set_measures=measures or None)


def _require_same_scorer(name: str, stored: Sequence[ScoredDraw]) -> None:
    if name not in installed_tasks():
        raise Unavailable(f"the task {name!r} is not installed")
    task = load_task(task_settings(name))
    versions = {(score.toolchain or {}).get("scorer") for score in stored} - {None}
    if others := versions - {str(task.version)}:
        raise Unavailable(f"scored by version {others.pop()} of the scorer; this is {task.version}")


def _compare(
    name: str,
    stored: Sequence[ScoredDraw],
    rescored: Mapping[DrawKey, Verdict | Unavailable],
    study: Study,
) -> Iterator[Check]:
    tolerance = task_settings(stored[0].task).cell_tolerance
    left_out: dict[str, list[str]] = {}
    changed: dict[DrawKey, ScoredDraw] = {}
    for score in stored:
        verdict = rescored.get(score.key, Unavailable("the release has no raw draw"))
        if isinstance(verdict, Unavailable):
            left_out.setdefault(str(verdict), []).append(score.instance)
        elif differences := _differences(score, verdict):
            changed[score.key] = score.model_copy(update=verdict._asdict())
            before = brief({field: getattr(score, field) for field in differences})
            check = Check(f"{name}: {score.key}", before, brief(differences), "fail")
            yield check if tolerance is None else check._replace(verdict="tolerated")
    for reason, instances in left_out.items():
        which = some(dict.fromkeys(instances))
        yield Check(f"{name}: {which}", f"{len(instances)} draws", reason, "skipped")

    compared = len(stored) - sum(map(len, left_out.values()))
    if not compared:
        return
    cells = []
    if changed and tolerance is not None:
        cells = list(_compare_cells(name, stored, changed, study, tolerance))
        yield from cells
    verdicts = {check.verdict for check in cells}
    passed = not changed or ("pass" in verdicts and "fail" not in verdicts)
    equal = f"{compared - len(changed)} equal verdicts"
    yield Check(name, f"{compared} draws", equal, "pass" if passed else "fail")


def _differences(score: ScoredDraw, verdict: Verdict) -> dict[str, Any]:
    changed = {
        field: new for field, new in verdict._asdict().items() if getattr(score, field) != new
    }
    # Another build of an image is worth naming only beside a verdict that it changed.
    return {} if changed.keys() == {"environment"} else changed


def _compare_cells(
    name: str,
    stored: Sequence[ScoredDraw],
    changed: Mapping[DrawKey, ScoredDraw],
    study: Study,
    tolerance: float,
) -> Iterator[Check]:
    def tables(scores: Iterable[ScoredDraw]) -> dict[str, Rows]:
        runs = collect(as_blocks((name, score) for score in scores))

        def within_reach(budgets: Mapping[str, int], arm: str) -> dict[str, int]:
            """A release with fewer draws than the task's budget still has cells to compare."""
            reach = [run.largest_k for run in runs if run.configuration.arm == arm]
            return {task: min([k, *reach]) for task, k in budgets.items()}

        ks = within_reach(study.budgets, "main"), within_reach(study.chain_budgets, "chain")
        return compute_tables(Study(runs, study.bootstrap, *ks), CELL_TABLES)

    new = tables(changed.get(score.key, score) for score in stored)
    for table, rows in tables(stored).items():
        if rows:
            yield from compare_rows(f"{name}: {table}", rows, new[table], tolerance)
