import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, PositiveInt

from vtc.executor._child import ChildFailed, interrupt, isolated
from vtc.utils.cores import usable_cores
from vtc.utils.extras import require

Job = TypeVar("Job")
Result = TypeVar("Result")
Supervisor = Callable[[Job, int], Result]
"""Gets a job and the cores that it may use. It leaves the real work to `isolated`."""


class Executor(BaseModel):
    """Takes jobs as it needs them, and yields each with its result as soon as it is finished."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["local", "ray"] = "local"
    workers: PositiveInt | None = None
    address: str | None = None
    _admit: Callable[[], None] | None = None

    @property
    def cores(self) -> int:
        """Returns the number of jobs to run at once on this machine."""
        return self.workers or usable_cores()

    def admitting(self, check: Callable[[], None]) -> "Executor":
        """Returns an executor whose workers on other machines must pass `check`."""
        copy = self.model_copy()
        copy._admit = check
        return copy

    def share(self, value: bytes) -> Callable[[], bytes]:
        """Returns a small stand-in for `value`, for a supervisor on a cluster to call if it needs
        it.
        """
        require("ray", "ray")
        from vtc.executor._ray import share

        return share(value, self.address)

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        if self.kind == "local" and self.workers == 1:
            return ((job, work(job)) for job in jobs)
        return self.supervise(partial(_in_a_child, work), jobs)

    def supervise(
        self, supervisor: Supervisor[Job, Result], jobs: Iterable[Job], *, whole_node: bool = False
    ) -> Iterator[tuple[Job, Result]]:
        if self.kind == "ray":
            require("ray", "ray")
            from vtc.executor._ray import on_cluster

            return on_cluster(supervisor, jobs, self.address, self.workers, self._admit, whole_node)
        threads, cores = (1, self.cores) if whole_node else (self.cores, 1)
        return _in_threads(supervisor, iter(jobs), threads, cores)


def _in_a_child(work: Callable[[Job], Result], job: Job, cores: int) -> Result:
    try:
        return isolated(partial(work, job))
    except ChildFailed as failure:
        if failure.reason != "SIGKILL":
            raise
    return isolated(partial(work, job))  # something outside killed it


def _in_threads(
    supervisor: Supervisor[Job, Result], jobs: Iterator[Job], threads: int, cores: int
) -> Iterator[tuple[Job, Result]]:
    ours: set[threading.Thread] = set()
    pool = ThreadPoolExecutor(threads, initializer=lambda: ours.add(threading.current_thread()))
    pending: dict[Future[Result], Job] = {}
    try:
        while True:
            for job in islice(jobs, 2 * threads - len(pending)):
                pending[pool.submit(supervisor, job, cores)] = job
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                yield pending.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        interrupt(ours)
        pool.shutdown()
