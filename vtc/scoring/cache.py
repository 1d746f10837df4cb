"""Verdicts that are already known. They let scoring go on after a kill."""

import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vtc.records.editions import Instance
from vtc.utils.fingerprint import fingerprint


class VerdictCache:
    """One file for each instance. Processes only append, each line with its own checksum."""

    def __init__(self, folder: Path, context: object) -> None:
        """`context` is all that decides a verdict, but for the instance and the answer."""
        self._folder = folder / fingerprint(context)

    def read(self, instance: Instance) -> dict[str, str]:
        """Verdicts as JSON, by the digest of their answer."""
        known: dict[str, str] = {}
        path = self._path(instance)
        with suppress(OSError), path.open("rb") as file:
            for line in file:
                checksum, _, entry = line.rstrip(b"\n").partition(b" ")
                if entry and checksum == _checksum(path, entry):
                    known |= json.loads(entry)
        return known

    def add(self, instance: Instance, verdicts: Mapping[str, str]) -> None:
        path, entry = self._path(instance), json.dumps(verdicts).encode()
        # A cache that cannot be written only costs time.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
            try:
                # The first line break ends whatever a killed process left.
                os.write(descriptor, b"\n%s %s\n" % (_checksum(path, entry), entry))
            finally:
                os.close(descriptor)

    def _path(self, instance: Instance) -> Path:
        return self._folder / f"{instance.fingerprint}.log"


def _checksum(path: Path, entry: bytes) -> bytes:
    place = f"{path.parent.name}/{path.name}".encode()
    return b"%08x" % zlib.crc32(entry, zlib.crc32(place))
