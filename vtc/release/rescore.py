"""Scores a release's raw draws again and compares the verdicts with the stored ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from vtc.analysis.curves import Rows, every_budget
from vtc.analysis.runs import ScoredRun, runs_of
from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.paper.study import mean_of
from vtc.readers import load_own
from vtc.records.draws import COUNTED_AS_EMPTY, DEFAULT_EDITION, OUTCOMES, ScoredDraw, Verdict
from vtc.records.editions import Edition, find_edition
from vtc.records.manifest import TASK_FILES, Manifest
from vtc.release.compare import compare_rows
from vtc.release.pairs import read_pairs
from vtc.scoring.pending import PendingDraws, open_pending_draws
from vtc.scoring.scorer import EditionScorer
from vtc.settings.compose import task_settings
from vtc.settings.schema import TaskSettings
from vtc.tasks.registry import installed_tasks
from vtc.utils.checks import Check, brief
from vtc.utils.console import some

_NO_RAW_DRAW = "The release does not have the replies."


@dataclass
class Rescoring:
    """Rescores every task of a release but those in `skip`, and counts the draws."""

    executor: Executor
    skip: Sequence[str]
    task_files: Sequence[TaskSettings]
    rescored: int = field(default=0, init=False)
    total: int | None = field(default=None, init=False)

    def check_skipped_tasks(self, manifest: Manifest) -> None:
        known = {*installed_tasks(), *(str(each.get("task")) for each in manifest.configurations)}
        if unknown := [repr(name) for name in self.skip if name not in known]:
            raise InputError(
                f"skip= names {some(unknown)}, and the tasks are {some(sorted(known), 9)}."
            )

    def summary(self) -> str:
        if self.total is None:
            return "No draw was rescored, since the release could not be read."
        return f"Rescored {self.rescored:,} of {self.total:,} draws."

    def checks(
        self,
        folder: Path,
        manifest: Manifest,
        editions: Sequence[Edition],
        runs: Sequence[ScoredRun],
    ) -> Iterator[Check]:
        sizes: Counter[tuple[str, str | None]] = Counter()
        for run in runs:
            sizes[run.configuration[:2]] += len(run.draws)
        self.total = sizes.total()
        for (task, edition), size in sizes.items():
            name = f"rescore {task}" + (f" ({edition})" if edition else "")
            if task in self.skip:
                yield Check(name, f"{size} draws", "skip= names this task", "skipped")
                continue
            try:
                settings = self._settings_of(task, folder, manifest)
                find = partial(_edition_of, task, edition, folder, editions)
                scorer = EditionScorer.open(
                    settings, edition or DEFAULT_EDITION, find, reuse_verdicts=False
                )
            except (InputError, Unavailable) as reason:
                yield _not_rescored(name, task, size, str(reason))
                continue
            with open_pending_draws() as pending:
                comparison = _Comparison(name, scorer, pending)
                comparison.read(folder, edition)
                scorer.score(pending, self.executor)
                yield from comparison.checks(manifest)
            self.rescored += comparison.compared

    def _settings_of(self, task: str, folder: Path, manifest: Manifest) -> TaskSettings:
        if named := next((each for each in self.task_files if each.name == task), None):
            return named
        if task in installed_tasks():
            return task_settings(task)
        for file in manifest.sha256.keys() & {
            f"{TASK_FILES}/{home}{task}.py" for home in ("", f"{task}/")
        }:
            raise Unavailable(
                "Its scorer is a file in the release, which is never run unasked. Read it, and "
                f"then add task={folder / file}"
            )
        raise Unavailable(f"There is no scorer for the task {task!r} here.")


def _edition_of(
    task: str, edition: str | None, folder: Path, carried: Sequence[Edition]
) -> Edition:
    """Returns the edition that a release carries. If its maker lacked the task, it has none."""
    for each in carried:
        if (each.task, each.name) == (task, edition or DEFAULT_EDITION):
            return each
    if not any(d and (d.task, d.edition) == (task, edition) for d, _, _ in read_pairs(folder)):
        raise Unavailable(_NO_RAW_DRAW)
    return find_edition(task, edition or DEFAULT_EDITION)


def _not_rescored(name: str, task: str, draws: int, reason: str) -> Check:
    advice = f"To check the rest without it, add skip=[{task}]"
    return Check(
        name, f"{draws} draws", f"not rescored: {brief(reason).removesuffix('.')}. {advice}", "fail"
    )


@dataclass
class _Comparison:
    """Compares one edition's stored scores, which wait in `pending`, with their new verdicts."""

    name: str
    scorer: EditionScorer
    pending: PendingDraws
    compared: int = 0
    _left_out: dict[str, Counter[str]] = field(default_factory=dict)  # instances, by reason
    _versions: set[str] = field(default_factory=set)

    def read(self, folder: Path, edition: str | None) -> None:
        for draw, score, _ in read_pairs(folder):
            if score is None or (score.task, score.edition) != (self.scorer.edition.task, edition):
                continue
            if draw is not None:
                score.output, score.trace, score.answer = draw.output, draw.trace, draw.answer
            elif score.status == COUNTED_AS_EMPTY:  # a draw that was missing has no reply
                score.output, score.trace = "", COUNTED_AS_EMPTY
            else:
                self._left_out.setdefault(_NO_RAW_DRAW, Counter())[score.instance] += 1
                continue
            self.scorer.admit(score, self.name)
            self.pending.add(score)
            if score.toolchain and score.is_from_a_scorer:
                self._versions.add(score.toolchain["scorer"])

    def checks(self, manifest: Manifest) -> Iterator[Check]:
        task, today = self.scorer.edition.task, self.scorer.toolchain["scorer"]
        older = min(self._versions - {today}, default=None)
        tolerance = None if older else task_settings(task).cell_tolerance
        changed = 0
        for score, verdict in self._verdicts():
            if isinstance(verdict, str):
                self._left_out.setdefault(verdict, Counter())[score.instance] += 1
                continue
            self.compared += 1
            if differences := _differences(score, verdict):
                changed += 1
                before = brief({name: getattr(score, name) for name in differences})
                check = Check(f"{self.name}: {score.key}", before, brief(differences), "fail")
                yield check if tolerance is None else check._replace(verdict="tolerated")
        for reason, instances in self._left_out.items():
            yield _not_rescored(f"{self.name}: {some(instances)}", task, instances.total(), reason)
        if not self.compared:
            return
        cells = list(self._compare_means(tolerance)) if changed and tolerance else []
        yield from cells
        passed = not changed or {check.verdict for check in cells} == {"pass"}
        found = f"{self.compared - changed} equal verdicts"
        if older and changed:
            settings = self.scorer.settings
            vtc = settings.earlier_scorers.get(older) or manifest.made_with.get("vtc")
            exact = "the file that scored them" if settings.file else f"vtc {vtc}"
            found += (
                f". They were scored by version {older} of the scorer, and this is version "
                f"{today}. For an exact check, use {exact}"
            )
        yield Check(self.name, f"{self.compared} draws", found, "pass" if passed else "fail")

    def _verdicts(self) -> Iterator[tuple[ScoredDraw, Verdict | str]]:
        """Yields each stored score with its new verdict, or with the reason why it has none."""
        for _, score, verdict in self.pending.scored():
            refusal = self.scorer.refusals.get(score.instance)
            yield cast(ScoredDraw, score), refusal or cast(Verdict, verdict)

    def _compare_means(self, tolerance: float) -> Iterator[Check]:
        stored, new = (_means(self._runs(rescored=each)) for each in (False, True))
        return compare_rows(f"{self.name}: means", stored, new, tolerance)

    def _runs(self, *, rescored: bool) -> list[ScoredRun]:
        def rows() -> Iterator[tuple[str, dict[str, Any]]]:
            for score, verdict in self._verdicts():
                if rescored and not isinstance(verdict, str):
                    score = replace(score, **verdict._asdict())
                yield self.name, score.as_json()

        return runs_of(load_own(self.name, rows(), is_release=True))


def _means(runs: Sequence[ScoredRun]) -> Rows:
    """Returns every number that a table could show of each run, whatever the release's budgets."""
    rows = []
    for run in runs:
        values = {("quality", 1): run.qualities}
        units = sorted({OUTCOMES, *run.outcomes["unit"].unique().to_list()})
        for k in every_budget(run.largest_k):
            values |= {(unit, k): run.coverages(k, unit) for unit in units}
            values["surface", k] = run.surfaces(k)
        rows += [
            run.configuration.as_row() | {"metric": metric, "k": k, "value": mean_of(each)}
            for (metric, k), each in sorted(values.items())
        ]
    return rows


def _differences(score: ScoredDraw, verdict: Verdict) -> dict[str, Any]:
    changed = {name: new for name, new in verdict._asdict().items() if getattr(score, name) != new}
    # Another build of an image is worth naming only beside a verdict that it changed.
    return {} if changed.keys() == {"environment"} else changed
