"""A folder that appears whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vtc.errors import InputError


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not empty, and is never overwritten")
    staging = out.resolve().with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        staging.mkdir(parents=True)
        yield staging
        staging.rename(out.resolve())
    finally:
        shutil.rmtree(staging, ignore_errors=True)
