"""Keeps a folder of checksummed files that processes share, within a size bound."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

CHECKSUM_BYTES = 32
ABANDONED_AFTER_SECONDS = 6 * 3600


class Store:
    """Caches built files by name, and evicts the least recently used.

    An entry ends in the SHA-256 of its name and content. ELF and .gch readers ignore that tail.

    An entry's access time is its last use. Its modification time is zero until something damages
    it, so one checksum per process is enough.

    A store holds each entry that it opens or adds until `release`, by a hard link in a scratch
    folder of its own. No store evicts a held entry, even if the folder then exceeds its bound. On a
    file system without hard links nothing is held, which costs only time.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder = folder
        self.max_bytes = max_bytes
        self._verified: dict[str, tuple[int, int, int]] = {}
        self._held = folder / f"scratch-{uuid.uuid4().hex}"
        self._added_since_trim = 0

    def open(self, name: str) -> BinaryIO | None:
        """Returns the entry if it is intact."""
        self._hold(name, self.folder / name)
        try:
            file = (self.folder / name).open("rb")
        except OSError:
            return None
        about = os.fstat(file.fileno())
        identity = (about.st_ino, about.st_size, about.st_mtime_ns)
        intact = self._verified.get(name) == identity or _is_intact(name, file.read())
        if not intact or not about.st_mode & 0o100:
            file.close()
            return None
        self._verified[name] = identity
        with suppress(PermissionError):  # another user's entry
            os.utime(file.fileno(), ns=(time.time_ns(), about.st_mtime_ns))
        return file

    def add(self, name: str, built: Path) -> BinaryIO:
        """Moves a file from a `scratch` folder into the store, and returns it open."""
        with built.open("r+b") as file:
            file.write(_checksum(name, file.read()))
        built.chmod(0o755)
        os.utime(built, ns=(time.time_ns(), 0))
        entry = built.open("rb")
        self._hold(name, built)
        built.replace(self.folder / name)
        # It trims only now and then, because that is slow while thousands of entries are held.
        self._added_since_trim += os.fstat(entry.fileno()).st_size
        if self._added_since_trim > self.max_bytes // 64:
            self.trim()
        return entry

    def path(self, name: str, build: Callable[[Path], Path]) -> Path:
        """Returns an intact entry's path. `build` makes it in a scratch folder if there is none."""
        file = self.open(name)
        if file is None:
            with self.scratch() as folder, (self.folder / f"{name}.lock").open("a") as turn:
                with suppress(OSError):
                    fcntl.flock(turn, fcntl.LOCK_EX)  # so that only one worker builds it
                file = self.open(name) or self.add(name, build(folder))
        file.close()
        return self.folder / name

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yields a temporary folder in which to build an entry."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.folder) as folder:
            yield Path(folder)

    def release(self) -> None:
        """Lets go of every entry that this store holds."""
        shutil.rmtree(self._held, ignore_errors=True)

    def trim(self) -> None:
        """Removes the least recently used files that are not held, and old scratch folders."""
        self._added_since_trim = 0
        files = {}
        for entry in os.scandir(self.folder):
            with suppress(FileNotFoundError):
                about = entry.stat()
                if not entry.is_dir():
                    files[entry.name] = about
                elif about.st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(entry.path, ignore_errors=True)
        excess = sum(about.st_size for about in files.values()) - self.max_bytes
        for name in sorted(files, key=lambda name: max(files[name].st_atime, files[name].st_mtime)):
            if excess > 0 and files[name].st_nlink == 1:
                (self.folder / name).unlink(missing_ok=True)
                excess -= files[name].st_size

    def _hold(self, name: str, entry: Path) -> None:
        with suppress(OSError):  # also if it is held already
            self._held.mkdir(exist_ok=True)
            os.link(entry, self._held / name)


def _is_intact(name: str, entry: bytes) -> bool:
    return entry[-CHECKSUM_BYTES:] == _checksum(name, memoryview(entry)[:-CHECKSUM_BYTES])


def _checksum(name: str, content: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(name.encode())
    digest.update(content)
    return digest.digest()
