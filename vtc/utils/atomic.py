"""Writes a file or a folder so that it appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vtc.errors import InputError


@contextmanager
def atomic_path(path: Path, *, any_copy_will_do: bool = False) -> Iterator[Path]:
    """Yields a temporary path, which becomes `path` if the block ends without an error.

    A folder cannot replace one that has content. Set `any_copy_will_do` for a folder that is
    named after its content, so that it is no error if another process wrote it first.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        if temporary.is_file():
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        try:
            temporary.replace(path)
        except OSError:
            if not (any_copy_will_do and path.is_dir()):
                raise
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.unlink(missing_ok=True)


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yields a temporary folder that becomes `out`, which must be absent or empty."""
    check_is_new(out)
    with atomic_path(out.resolve()) as folder:
        folder.mkdir()
        yield folder


def check_is_new(out: Path) -> None:
    """Refuses an output folder that has something in it already."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(
            f"{out} exists and is not empty, and is never overwritten. Choose a new folder."
        )


def write_bytes(path: Path, content: bytes) -> None:
    """Writes a file so that it appears whole or not at all."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
