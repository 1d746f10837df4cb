"""Connects to Docker. Whatever goes wrong with it is our failure, never a patch's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from typing import Any

import docker
from docker.context import ContextAPI
from docker.context.config import get_current_context_name
from docker.errors import APIError, ContextNotFound, DockerException
from docker.utils import kwargs_from_env
from urllib3.exceptions import HTTPError

from vtc.errors import Incomplete, Unavailable

LABEL = "vtc.repair"
_ERRORS = (DockerException, HTTPError, OSError)


@cache
def client() -> Any:
    """Returns a low-level client of the engine that the `docker` command would use."""
    try:
        return docker.APIClient(timeout=600, max_pool_size=256, **_connection_options())
    # The SDK raises plain exceptions too, as it does for a context that it cannot read.
    except Exception as error:
        raise Unavailable(
            f"Repository repair needs a Docker engine, and none answered: {error}\n"
            "Start one, name it in DOCKER_HOST, or use `docker compose run repair ...`."
        ) from error


def _connection_options() -> Any:
    """Follows Docker's order: DOCKER_HOST, then DOCKER_CONTEXT, then `docker context use`."""
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    if os.environ.get("DOCKER_HOST") or name in ("default", "", None):
        return kwargs_from_env()
    if (context := ContextAPI.get_context(name)) is None:
        raise ContextNotFound(name)
    return {"base_url": context.Host, "tls": context.TLSConfig}


@contextmanager
def doing(what: str) -> Iterator[Any]:
    """Yields the client, and turns its errors into an `Incomplete` that says what failed."""
    try:
        yield client()
    except _ERRORS as error:
        raise Incomplete(f"Docker could not {what}: {error}") from error


@contextmanager
def created(api: Any, image: str, **options: Any) -> Iterator[str]:
    """Yields the id of a container that has not started, and is removed afterwards."""
    container = api.create_container(image, labels=[LABEL], **options)["Id"]
    try:
        yield container
    finally:
        remove(api, container)


def remove(api: Any, container: str) -> None:
    """Ends a container and waits until it is gone. This never raises."""
    with suppress(*_ERRORS):  # it may have removed itself
        try:
            api.remove_container(container, v=True, force=True)
        except APIError as error:
            if error.status_code == HTTPStatus.CONFLICT:  # it is doing so now
                api.wait(container, timeout=60, condition="removed")
