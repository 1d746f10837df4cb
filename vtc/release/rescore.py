"""Scores a release's raw draws again and compares the verdicts with the stored ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from vtc.analysis.curves import Rows
from vtc.analysis.runs import runs_of
from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.paper.study import Study
from vtc.readers import load
from vtc.readers.json_rows import Objects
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
            pending.add(draw)
        scorer.score(pending, executor)
        for _, draw, verdict in pending.scored():
            yield verdict or scorer.refusals[draw.instance]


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
            changed[score.key] = replace(score, **verdict._asdict())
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
        rows = [(name, score.as_json()) for score in scores]
        runs = runs_of(load(Objects(name=name, make=lambda: rows, is_exact=True, is_release=True)))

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
