"""The connection to Docker. Whatever goes wrong with it is our failure, never a patch's."""

import io
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from typing import Any

import docker
from docker.errors import APIError, DockerException
from urllib3.exceptions import HTTPError

from vtc.errors import Incomplete, Unavailable

LABEL = "vtc.repair"
_ERRORS = (DockerException, HTTPError, OSError)


@cache
def client() -> Any:
    """Docker's low-level client."""
    try:
        return docker.from_env(timeout=600, max_pool_size=256).api
    except _ERRORS as error:
        raise Unavailable(
            "repository repair needs a Docker engine (DOCKER_HOST), or "
            f"`docker compose run repair ...`: {error}"
        ) from error


@contextmanager
def doing(what: str) -> Iterator[Any]:
    try:
        yield client()
    except _ERRORS as error:
        raise Incomplete(f"Docker could not {what}: {error}") from error


@contextmanager
def created(api: Any, image: str, **options: Any) -> Iterator[str]:
    """The id of a container that has not started, and is removed afterwards."""
    container = api.create_container(image, labels=[LABEL], **options)["Id"]
    try:
        yield container
    finally:
        remove(api, container)


def remove(api: Any, container: str) -> None:
    with suppress(*_ERRORS):  # it may have removed itself
        try:
            api.remove_container(container, v=True, force=True)
        except APIError as error:
            if error.status_code == HTTPStatus.CONFLICT:  # it is doing so now
                api.wait(container, timeout=60, condition="removed")


def as_tar(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
