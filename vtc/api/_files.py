from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from vtc.errors import InputError

File = str | PathLike[str]
Files = File | Iterable[File]


def paths_of(files: Files) -> list[Path]:
    paths = [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))
    if not paths:
        raise InputError("name at least one file")
    return paths
