"""Puts lines in another order through a temporary file, so that they need not fit in memory."""

import io
import tempfile
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_BYTES_AT_ONCE = 1 << 20


class Spool:
    """Takes lines in one order, and gives them back in another."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._writer = io.BufferedWriter(self._file, _BYTES_AT_ONCE)
        self._lengths = array("Q")

    def add(self, line: bytes) -> None:
        """Adds a line. An empty one holds its place and writes nothing."""
        self._lengths.append(self._writer.write(line))

    @property
    def is_empty(self) -> bool:
        return not self._writer.tell()

    def in_order(self, order: NDArray[np.uint32]) -> Iterator[bytes]:
        """Yields the bytes of the lines that were added at these positions."""
        self._writer.flush()
        offsets = np.cumsum(np.insert(np.asarray(self._lengths), 0, 0))
        # Lines that are neighbours both here and there are read together.
        breaks = np.flatnonzero(order[1:] != order[:-1] + 1)
        starts, ends = order[np.append(0, breaks + 1)], order[np.append(breaks, -1)] + 1
        for start, end in zip(map(int, offsets[starts]), map(int, offsets[ends]), strict=True):
            self._file.seek(start)
            while start < end and (part := self._file.read(min(end - start, _BYTES_AT_ONCE))):
                start += len(part)
                yield part

    def close(self) -> None:
        self._writer.close()
