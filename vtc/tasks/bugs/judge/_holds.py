"""Tells the processes that share a cache which of its entries are in use."""

import fcntl
import hashlib
import os
import struct
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

FLOCK = struct.Struct("hhqqi4x")  # struct flock on 64-bit Linux


class Holds:
    """A hold is a shared lock on one byte of an empty file, at an offset that the name gives.

    Any number of holds thus costs one descriptor, and the kernel ends those of a killed process.
    The locks belong to the open file and not to the process, so they also work between threads.
    On a file system without locks nothing is held, which costs only time.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: _LockFile | None = None
        self._names: set[str] = set()

    def add(self, name: str) -> None:
        if name not in self._names:
            with suppress(OSError):
                self._file = self._file or _LockFile(self._path)
                self._file.lock(name, fcntl.F_RDLCK, fcntl.F_OFD_SETLKW)
                self._names.add(name)

    def release(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None
        self._names.clear()

    @contextmanager
    def evicting(self) -> Iterator[Callable[[str], bool]]:
        """Gives a function that claims a name unless it is held. New holds wait for a claim."""
        try:
            file = _LockFile(self._path)  # opened anew, so that our own holds count too
        except OSError:
            file = None
        try:
            yield partial(_claim, file)
        finally:
            if file is not None:
                file.close()


class _LockFile:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        self.close = weakref.finalize(self, os.close, self._descriptor)

    def lock(self, name: str, kind: int, command: int) -> None:
        offset = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        fcntl.fcntl(self._descriptor, command, FLOCK.pack(kind, os.SEEK_SET, offset, 1, 0))


def _claim(file: _LockFile | None, name: str) -> bool:
    try:
        if file is not None:
            file.lock(name, fcntl.F_WRLCK, fcntl.F_OFD_SETLK)
    except OSError as error:
        return not isinstance(error, BlockingIOError | PermissionError)
    return True
