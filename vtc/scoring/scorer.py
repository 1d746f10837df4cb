"""Gives pending draws their verdicts. Equal submissions to an instance are scored once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path
from typing import Self

from vtc.errors import InputError
from vtc.executor import Executor, warm_up
from vtc.records.draws import Draw, Submission, Verdict, answers_asked
from vtc.records.editions import Edition, Instance
from vtc.scoring.batch import Batch, BatchScorer, SharedFile
from vtc.scoring.grouping import group_outcomes
from vtc.scoring.health import Health
from vtc.scoring.pending import PendingDraws, Target
from vtc.scoring.repeatability import find_unrepeatable
from vtc.settings.schema import TaskSettings
from vtc.tasks.answers import check_takes_several
from vtc.tasks.identity import code_digest, full_toolchain, with_equal_workers
from vtc.tasks.interface import Task
from vtc.tasks.one_file.task import FileTask
from vtc.tasks.registry import load_task
from vtc.utils.cache import CacheFile
from vtc.utils.console import progress
from vtc.utils.fingerprint import fingerprint
from vtc.utils.paths import data_dir

_MAX_WARMED_WORKERS = 4  # which may then wait through days of drawing
_INSTANCES_AT_ONCE = 64  # whose counts of draws are kept in memory
_PART_BYTES = 1 << 26


def warm_up_workers(settings: TaskSettings, executor: Executor) -> None:
    """Has workers load a built-in task's toolchain while its draws are still being made or read."""
    task = load_task(settings)
    if executor.kind == "local" and task.is_built_in and not task.spreads_itself:
        for _ in range(min(executor.cores, _MAX_WARMED_WORKERS)):
            warm_up(task.toolchain)


def check_instance(draw: Draw, edition: Edition, place: str) -> Instance:
    """Returns a draw's instance, or raises if the edition lacks it or has another version."""
    if draw.instance not in edition.instances:
        raise InputError(
            f"{place}: The {edition.name} edition of {edition.task} has no instance "
            f"{draw.instance!r}. Its ids look like {next(iter(edition.instances))!r}. With `vtc "
            "score`, check edition=, or map your ids with ids=FILE."
        )
    instance = edition.instances[draw.instance]
    if draw.instance_fingerprint not in (None, instance.fingerprint):
        raise InputError(
            f"{place}: The draw's fingerprint of instance {draw.instance!r} is not that of the "
            f"{edition.name} edition here, so the model was asked something else. Use the edition "
            "that it was drawn on, or draw again."
        )
    return instance


@dataclass
class EditionScorer:
    """Scores the draws of one edition. Creating one raises `Unavailable` without a toolchain."""

    settings: TaskSettings
    edition: Edition
    reuse_verdicts: bool = True
    stores_verdicts: bool = True
    wants_units: bool = True
    credited: set[str] = field(default_factory=set, init=False)
    """The instances on which earlier calls have shown that the scorer can give credit."""
    self_tests: dict[str, bool] = field(default_factory=dict, init=False)
    """Whether each instance's self-test has failed, in this call or an earlier one."""
    refusals: dict[str, str] = field(default_factory=dict, init=False)
    """Why an instance could not be scored, by its name. None of its verdicts may be used."""

    def __post_init__(self) -> None:
        self._task = load_task(self.settings)
        self.toolchain = full_toolchain(self._task)
        self._shared: dict[Path, list[SharedFile]] = {}
        # A user's code may read anything, so nothing shows that an earlier verdict still holds.
        self.trusts_earlier_runs = self._task.is_built_in or self._task.caches_verdicts
        self.groups_outcomes = isinstance(self._task, FileTask) and self._task.has_same
        self._cache_folder = None
        if self.reuse_verdicts and self.stores_verdicts and self._task.caches_verdicts:
            context = [self.toolchain, code_digest(self._task), self.settings.options]
            self._cache_folder = data_dir() / "verdicts" / self.edition.task / fingerprint(context)

    @classmethod
    def open(
        cls, settings: TaskSettings, name: str, find: Callable[[], Edition], *, reuse_verdicts: bool
    ) -> Self:
        """Calls `find` for the edition of that name, unless the task needs none."""
        needs_edition = load_task(settings).needs_edition
        edition = find() if needs_edition else Edition(settings.name, name, {}, {})
        return cls(settings, edition, reuse_verdicts)

    def admit(self, draw: Draw, place: str) -> None:
        """Checks that a draw is of one of the edition's instances, and notes its fingerprint."""
        if answers_asked(draw.settings) > 1:
            check_takes_several(self._task, self.edition.task)
        if self._task.needs_edition:
            draw.instance_fingerprint = check_instance(draw, self.edition, place).fingerprint
        elif draw.instance not in self.edition.instances:
            self.edition.instances[draw.instance] = Instance(id=draw.instance, data={})

    def score(self, pending: PendingDraws, executor: Executor) -> None:
        """Gives this edition's pending draws their verdicts, or notes why not in `refusals`."""
        targets = [t for t in pending.targets if t[:2] == (self.edition.task, self.edition.name)]
        executor = with_equal_workers(executor, self.settings, self.edition)
        scorer = BatchScorer(
            self.settings, self.edition.name, self.reuse_verdicts, self.wants_units
        )
        self._give_verdicts(scorer, pending, targets, executor)
        # Each of the further steps is for the instances that the one before has not refused.
        scored = partial(self._not_refused, targets)
        if not (self._task.is_built_in or self.settings.cell_tolerance) and (
            reason := find_unrepeatable(scorer, self.edition, pending, scored())
        ):
            self.refusals |= dict.fromkeys((target.instance for target in scored()), reason)
        if self.groups_outcomes:
            self.refusals |= group_outcomes(self.settings, pending, scored(), executor)
        if type(self._task).measure_set is not Task.measure_set:
            for target in scored():
                self._measure_sets(pending, target)

    def _not_refused(self, targets: list[Target]) -> list[Target]:
        return [target for target in targets if target.instance not in self.refusals]

    def _measure_sets(self, pending: PendingDraws, target: Target) -> None:
        """Gives draw 0 of each configuration the measures of the independent draws from it on."""
        answers, verdicts = dict(pending.answers(target)), pending.verdicts(target)
        for draws in pending.by_configuration(target):
            numbered = {each.draw: each for each in draws if each.chain is None}
            unbroken = [numbered[n] for n in takewhile(numbered.__contains__, count())]
            if unbroken and (
                found := self._task.measure_set([answers[d.digest] for d in unbroken])
            ):
                first = unbroken[0]
                pending.amend({first.row: verdicts[first.digest]._replace(set_measures=found)})

    def _give_verdicts(
        self, scorer: BatchScorer, pending: PendingDraws, targets: list[Target], executor: Executor
    ) -> None:
        total = sum(map(pending.count_draws, targets))
        health = Health(self.edition.task, total, self.refusals, self.self_tests)
        draws_by_answer = lru_cache(_INSTANCES_AT_ONCE)(pending.draws_by_answer)
        with progress(f"Scoring {self.edition.task}", health.draws, "draws") as bar:

            def record(target: Target, verdicts: dict[str, Verdict]) -> None:
                pending.set_verdicts(target, verdicts)
                health.record(target.instance, verdicts, draws := draws_by_answer(target))
                bar.update(sum(map(draws.__getitem__, verdicts)))

            size = self._batch_size(health.draws, executor)
            batches = (
                b for t in targets for b in self._batches(pending, t, size, executor, record)
            )
            wanted = (batch for batch in batches if batch.instance.id not in self.refusals)
            whole_node = self._task.spreads_itself
            for batch, verdicts in executor.supervise(scorer, wanted, whole_node=whole_node):
                if isinstance(verdicts, str):
                    self.refusals[batch.instance.id] = verdicts
                    continue
                found = dict(zip(batch.digests, verdicts, strict=True))
                record(self._target(batch.instance.id), found)
                if cache := self._cache(batch.instance):
                    cache.add({d: v for d, v in found.items() if not v.is_scorer_failure})
                if reason := health.reason_to_stop():
                    for target in targets:
                        if len(pending.verdicts(target)) < len(draws_by_answer(target)):
                            self.refusals.setdefault(target.instance, reason)
                    break
        health.conclude(
            lambda name: (
                name in self.credited
                or any(v.outcomes for v in pending.verdicts(self._target(name)).values())
            ),
            [target.instance for target in targets],
            bool(self.credited),
        )

    def _batch_size(self, draws: int, executor: Executor) -> int:
        """Shares a small job out, so that it uses all cores too."""
        most = self._task.batch_size
        return min(most, max(self._task.smallest_share or most, -(-draws // executor.cores)))

    def _batches(
        self,
        pending: PendingDraws,
        target: Target,
        size: int,
        executor: Executor,
        record: Callable[[Target, dict[str, Verdict]], None],
    ) -> Iterator[Batch]:
        instance = self.edition.instances[target.instance]
        known = cache.read() if (cache := self._cache(instance)) else {}
        new: dict[str, Submission] = {}

        def take() -> Batch:
            batch = Batch(
                instance, list(new.values()), list(new), self._folders(instance, executor)
            )
            new.clear()
            # The executor takes a batch while the one before it is still being scored.
            if executor.kind == "local" and type(self._task).fetch_ahead is not Task.fetch_ahead:
                task = replace(
                    self._task, workers=executor.cores, reuse_verdicts=self.reuse_verdicts
                )
                warm_up(partial(task.fetch_ahead, instance, batch.submissions))
            return batch

        cached: dict[str, Verdict] = {}
        for digest, submission in pending.answers(target):
            if digest in known:
                cached[digest] = Verdict(*known[digest])
            else:
                new[digest] = submission
                if len(new) == size:
                    yield take()
        record(target, cached)
        if new:
            yield take()

    def _target(self, instance: str) -> Target:
        return Target(self.edition.task, self.edition.name, instance)

    def _cache(self, instance: Instance) -> CacheFile | None:
        folder = self._cache_folder
        return CacheFile(folder / f"{instance.fingerprint}.log") if folder else None

    def _folders(self, instance: Instance, executor: Executor) -> dict[str, list[SharedFile]]:
        folders = [] if executor.kind == "local" else self._task.folders(instance)
        for folder in set(folders) - self._shared.keys():
            self._shared[folder] = [_share(file, executor) for file in folder.iterdir()]
        return {f.relative_to(self._task.workspace).as_posix(): self._shared[f] for f in folders}


def _share(path: Path, executor: Executor) -> SharedFile:
    with path.open("rb") as file:
        return path.name, list(map(executor.share, iter(partial(file.read, _PART_BYTES), b"")))
