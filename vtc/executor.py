"""Spreads jobs over this machine's cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, PositiveInt

from vtc.errors import Incomplete

Job = TypeVar("Job")
Result = TypeVar("Result")


class Executor(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    workers: PositiveInt | None = None

    @property
    def cores(self) -> int:
        import loky

        return self.workers or int(loky.cpu_count())

    def run(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Yields each job with its result, in the order in which they finish."""
        # loky, unlike multiprocessing, neither forks our threads nor reruns the user's script.
        import loky

        workers = min(self.cores, len(jobs))
        if workers <= 1:
            yield from ((job, work(job)) for job in jobs)
            return
        pool = loky.ProcessPoolExecutor(workers, timeout=60)
        finished = False
        try:
            pending = {pool.submit(work, job): job for job in jobs}
            for future in as_completed(pending):
                yield pending.pop(future), future.result()
            finished = True
        except BrokenExecutor as error:
            raise Incomplete("a worker process died; run the same command again") from error
        finally:
            pool.shutdown(kill_workers=not finished)
