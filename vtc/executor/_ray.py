"""Runs jobs on a Ray cluster that is already running."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

# Under `uv run`, Ray would upload the working folder and build an environment on each node.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from vtc.errors import ClusterUnfit, Incomplete, VtcError

Job = TypeVar("Job")
Result = TypeVar("Result")
Check = Callable[[], None]

_RETRIES = 5  # of a job whose worker or node was lost
_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 5


def on_cluster(
    supervisor: Callable[[Job, int], Result],
    jobs: Iterable[Job],
    address: str | None,
    most_jobs: int | None,
    admit: Check | None,
    whole_node: bool,
) -> Iterator[tuple[Job, Result]]:
    """Runs jobs on the cluster's nodes, and yields each with its result as it finishes."""
    with _connected(address):
        nodes = _nodes()
        if admit:
            _admit_all(admit, nodes)
        cores = min(nodes.values()) if whole_node else 1
        remote = ray.remote(_on_worker).options(num_cpus=cores, max_retries=_RETRIES)
        waiting = iter(jobs)
        pending: dict[Any, Job] = {}
        try:
            while True:
                room = most_jobs or 2 * sum(each // cores for each in nodes.values())
                for job in islice(waiting, max(0, room - len(pending))):
                    pending[remote.remote(admit, supervisor, job, cores)] = job
                if not pending:
                    return
                ready, _ = ray.wait(list(pending), timeout=_SECONDS_BETWEEN_LOOKS)
                for reference in ready:
                    yield pending.pop(reference), _result(reference)
                if not ready:
                    nodes = _nodes(cores)
        finally:
            for reference in pending:
                ray.cancel(reference, force=True)


@contextmanager
def _connected(address: str | None) -> Iterator[None]:
    """Connects for as long as the process lasts, so that Ray keeps its workers warm."""
    if not ray.is_initialized():
        address = address or os.environ.get("RAY_ADDRESS") or "auto"
        try:
            _check_reachable(address)
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError) as error:
            # Ray's own message is the same whatever the cause.
            raise ClusterUnfit(
                f"vtc cannot join the Ray cluster at {address}: {error}\nRun the command on a node "
                "of a running cluster, in the node's container if it has one."
            ) from error
    try:
        yield
    except RayError as error:
        raise Incomplete(
            f"The cluster failed: {error}\nThe same command goes on from here."
        ) from error


def _check_reachable(address: str) -> None:
    """Refuses a dead address at once, since Ray would try it for a quarter of an hour."""
    if address != "auto":
        host, _, port = address.rpartition("://")[2].rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()


def _nodes(least_cores: int = 1) -> dict[str, int]:
    """Returns the cores of each node that can take a job."""
    alive = (node for node in ray.nodes() if node["Alive"])  # type: ignore[no-untyped-call]
    cores = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in alive}
    if not (able := {name: count for name, count in cores.items() if count >= least_cores}):
        raise Incomplete(
            "The Ray cluster has no worker left. Start one, and the same command goes on from here."
        )
    return able


def _admit_all(admit: Check, nodes: dict[str, int]) -> None:
    """Checks every node before the first job, so that a refusal is certain and comes early."""
    remote = ray.remote(_on_worker)
    pinned = (NodeAffinitySchedulingStrategy(name, soft=True) for name in nodes)
    asked = [
        remote.options(num_cpus=0, scheduling_strategy=where).remote(admit, None, None, 0)
        for where in pinned
    ]
    for reference in asked:
        _result(reference)


def _on_worker(admit: Check | None, supervisor: Any, job: Any, cores: int) -> Any:
    """Runs one job. It returns our errors, since Ray would wrap them in a traceback."""
    try:
        if admit:
            admit()
    except VtcError as error:
        node = f"{socket.gethostname()} ({ray.get_runtime_context().get_node_id()[:8]})"
        return ClusterUnfit(
            f"The worker on {node} is refused: {error}\n"
            "Give every node the same image and editions."
        )
    try:
        return supervisor(job, cores) if supervisor else None
    except VtcError as error:
        return error


def _result(reference: Any) -> Any:
    result = ray.get(reference)
    if isinstance(result, VtcError):
        raise result
    return result


def share(value: bytes, address: str | None) -> Callable[[], bytes]:
    """Returns a function that gives the value on any node. Only the nodes that call it fetch it."""
    with _connected(address):
        reference = ray.put(value)
    return lambda: ray.get(reference)
