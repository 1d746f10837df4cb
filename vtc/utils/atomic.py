"""Writes a file or a folder so that it appears whole or not at all."""

import gzip
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from vtc.errors import InputError
from vtc.utils.text_files import zstd

_GZIP_LEVEL = 4  # twice as fast as the usual 6, for files that are a little larger
_PACKERS: dict[str, Any] = {
    # The header has no name or time, so that equal content gives equal bytes. Without a buffer,
    # GzipFile would compress each line by itself, which is slow.
    ".gz": lambda file: io.BufferedWriter(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, 0), 1 << 20),
    ".zst": lambda file: zstd.ZstdFile(file, "wb"),
}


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


@contextmanager
def written(path: Path) -> Iterator[IO[bytes]]:
    """Opens a new file, which is compressed if its name ends in .gz or .zst."""
    pack = _PACKERS.get(path.suffix.lower(), nullcontext)
    with atomic_path(path) as temporary, temporary.open("wb") as file, pack(file) as packed:
        yield packed


def write_bytes(path: Path, content: bytes) -> None:
    """Writes a file so that it appears whole or not at all."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
