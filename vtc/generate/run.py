"""Fills the grid of configurations, instances and draws in an output folder."""

import gc
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from vtc.errors import CheckFailed, Incomplete, InputError, Unavailable
from vtc.generate.folder import check_fits_folder
from vtc.generate.plan import PlannedRun
from vtc.generate.spending import Spending, spending_of
from vtc.generate.store import DrawStore
from vtc.records.draws import BASELINE_PREFIX, Configuration
from vtc.tasks.interface import Baseline
from vtc.utils.checks import Check, verdict_of
from vtc.utils.console import DrawingBar, progress
from vtc.utils.extras import require

if TYPE_CHECKING:
    from vtc.generate.sampler import Sampler
    from vtc.generate.server import Server

# With a quarter of the cap at four bytes a token, in the draws, their scores and the logs.
_BYTES_PER_DRAW = 4000
_BYTES_PER_TOKEN_OF_THE_CAP = 3


@dataclass
class _Job:
    """Holds a run that is ready. Its draws are read only when needed, one run's at a time."""

    run: PlannedRun
    source: "Sampler | Baseline"

    def __post_init__(self) -> None:
        self.missing = len(self.open_store().missing())

    def open_store(self) -> DrawStore:
        if isinstance(self.source, Baseline):
            return DrawStore(self.run, self.source.settings | {"seed": self.run.settings.seed or 0})
        return DrawStore(self.run, self.source.recorded())


def check_runs(runs: Sequence[PlannedRun]) -> list[Check]:
    """Returns the results of all checks, also of those that only a long run would get."""
    lacking = [list(_lacking(run, open_model=True)) for run in runs]
    ready = [run for run, failed in zip(runs, lacking, strict=True) if not failed]
    failures = dict.fromkeys(check for failed in lacking for check in failed)
    return [*failures, *(_checks(_ready_jobs(ready), ask_the_model=True) if ready else ())]


def check_needs(runs: Sequence[PlannedRun]) -> None:
    """Refuses runs that lack an edition or a toolchain, or whose settings cannot be sent."""
    if reasons := [check.actual for run in runs for check in _lacking(run, open_model=False)]:
        raise InputError("\n".join(dict.fromkeys(reasons)))


def generate_draws(runs: Sequence[PlannedRun]) -> dict[Configuration, float]:
    """Makes the draws that the folder lacks, and returns the seconds that each run took.

    Every run is checked before the first draw.
    """
    check_needs(runs)
    jobs, settings = _ready_jobs(runs), runs[0].settings
    spending = spending_of(runs)
    total, missing = sum(len(run.slots()) for run in runs), sum(job.missing for job in jobs)
    for sampler in _samplers(jobs):
        if sampler.server.error:
            raise Incomplete(f"{sampler.server.error}\nStart it, or pass base_url=ADDRESS.")
    if missing and settings.check is not False:
        _stop_at_failure(_checks(jobs, missing >= settings.long_run))
    failures, seconds = [], dict[Configuration, float]()
    with progress("Drawing", total, "draws", total - missing) as bar:
        drawing_bar = DrawingBar(bar)
        for job in jobs:
            if seconds:
                gc.collect()  # Inspect's transcripts are cycles, which would pile up over a study
            drawing_bar.start(str(job.run.configuration))
            started = time.monotonic()
            failure, server_is_gone = _fill(job, drawing_bar, spending)
            seconds[job.run.configuration] = time.monotonic() - started
            failures += [failure] if failure else []
            if server_is_gone:
                break
    if failures:
        shown = "\n".join(failures[:10])
        raise Incomplete(
            f"{shown}\n{bar.n:,} of {total:,} draws are kept, and the same command makes the rest."
        )
    return seconds


def _lacking(run: PlannedRun, *, open_model: bool) -> Iterator[Check]:
    """Yields a failed check for each thing that a run lacks, so the user learns of all at once."""
    task, edition, _, model, thinking, *_ = run.configuration
    needs: dict[str, Callable[[], object]] = {f"edition {edition} of {task}": run.slots}
    if run.settings.score:  # better to learn of a missing one now than after days
        needs[f"toolchain of {task}"] = run.task.toolchain
    if not run.configuration.is_baseline:
        mode = f"{model}, thinking {'on' if thinking else 'off'}"
        needs[f"settings of {mode}"] = partial(_check_model, run, open_model)
    for name, check in needs.items():
        try:
            check()
        except (InputError, Unavailable) as reason:
            yield Check(name, "ready", str(reason), "fail")


def _check_model(run: PlannedRun, open_it: bool) -> None:
    require("inspect_ai", "generate")
    from dotenv import find_dotenv, load_dotenv

    from vtc.generate.provider import check_preconditions, open_model

    load_dotenv(find_dotenv(usecwd=True))  # as Inspect's own commands do
    if open_it and run.settings.model.provider != "hf":  # which would load its weights
        open_model(run.settings)
    check_preconditions(run.settings)


def _ready_jobs(runs: Sequence[PlannedRun]) -> list[_Job]:
    for edition in dict.fromkeys(run.edition for run in runs):
        check_fits_folder([run for run in runs if run.edition is edition])
    servers: dict[object, Server] = {}
    return [_Job(run, _source(run, servers)) for run in runs]


def _source(run: PlannedRun, servers: dict[object, "Server"]) -> "Sampler | Baseline":
    """Returns what makes a run's draws. A server is asked about itself only once."""
    if run.configuration.is_baseline:
        name = run.configuration.model.removeprefix(BASELINE_PREFIX)
        return run.task.baseline(name, run.settings.source)
    from vtc.generate.sampler import Sampler
    from vtc.generate.server import address, ask_server

    if (place := (run.settings.model.inspect, address(run.settings))) not in servers:
        servers[place] = ask_server(*place)
    return Sampler(run, servers[place])


def _samplers(jobs: Sequence[_Job]) -> list["Sampler"]:
    """Returns the samplers of the runs that still need a model."""
    return [job.source for job in jobs if job.missing and not isinstance(job.source, Baseline)]


def _checks(jobs: Sequence[_Job], ask_the_model: bool) -> Iterator[Check]:
    for edition in {job.run.edition: job.run.edition() for job in jobs}.values():
        name = f"edition {edition.name} of {edition.task}"
        yield Check(name, "prepared", f"{len(edition.instances)} instances", "pass")
    yield _check_disk(jobs)
    if samplers := _samplers(jobs):
        from vtc.generate.preflight import check_models

        yield from check_models(samplers, ask_the_model)


def _check_disk(jobs: Sequence[_Job]) -> Check:
    out = jobs[0].run.settings.out.absolute()
    free = shutil.disk_usage(next(p for p in [out, *out.parents] if p.exists())).free
    needed = sum(
        job.missing * (_BYTES_PER_DRAW + _BYTES_PER_TOKEN_OF_THE_CAP * job.run.settings.token_cap)
        for job in jobs
    )
    megabytes = (f"about {needed / 1e6:,.0f} MB", f"{free / 1e6:,.0f} MB free")
    return Check("disk", *megabytes, verdict_of(free >= needed))


def _stop_at_failure(checks: Iterator[Check]) -> None:
    if failed := [check for check in checks if check.verdict == "fail"]:
        lines = "".join(f"{c.check}: expected {c.expected}, found {c.actual}\n" for c in failed)
        raise CheckFailed(f"{lines}Nothing was drawn. To draw regardless, add check=false.")


def _fill(job: _Job, bar: DrawingBar, spending: Spending | None) -> tuple[str | None, bool]:
    """Makes a run's draws. Returns what is still missing, and whether the server seems gone."""
    run, store = job.run, job.open_store()
    if isinstance(job.source, Baseline):
        for slot in store.missing():
            random = Random(f"{run.settings.seed or 0}/{slot.instance}/{slot.draw}")
            store.add(slot, job.source.draw(run.instances[slot.instance], random))
            bar.add()
    elif job.missing:
        from vtc.generate.drawing import Drawing

        drawing = Drawing(job.source, store, bar, spending)
        if failure := drawing.run():
            return failure, drawing.server_is_gone
    store.finish()
    return None, False
