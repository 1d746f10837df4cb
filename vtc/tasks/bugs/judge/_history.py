"""Remembers runs, in memory and in one append-only log per program."""

import base64
import hashlib
import zlib
from collections import OrderedDict
from contextlib import suppress

from vtc.tasks.bugs.judge._store import Store
from vtc.tasks.bugs.judge._types import MIB, Limits, Run, Status

MEMORY_BYTES = 256 * MIB
MAX_LOG_BYTES = 64 * MIB
ENTRY_OVERHEAD_BYTES = 200  # what Python spends on a key and a dictionary slot


def run_key(stdin: bytes, limits: Limits) -> bytes:
    digest = hashlib.sha256(
        b"%r %d %d\n" % (float(limits.seconds), limits.memory_bytes, limits.output_bytes)
    )
    digest.update(stdin)
    return digest.hexdigest()[:32].encode()


class History:
    """A log line is "checksum key status output", so damage costs only the lines that it hits."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._programs: OrderedDict[str, dict[bytes, bytes]] = OrderedDict()
        self._memory = 0

    def get(self, program: str, key: bytes) -> Run | None:
        record = self._records(program).get(key)
        if record is None:
            return None
        status, output = record.split(b" ")
        return Run(Status(status.decode()), zlib.decompress(base64.b64decode(output)))

    def put(self, program: str, key: bytes, run: Run) -> None:
        record = run.status.encode() + b" " + base64.b64encode(_compress(run.output))
        self._records(program)[key] = record
        self._grow(_size(record))
        if self._store is not None:
            with suppress(OSError):  # a full disk costs only a later run
                self._append(self._store, program, key + b" " + record)

    def _records(self, program: str) -> dict[bytes, bytes]:
        if program in self._programs:
            self._programs.move_to_end(program)
            return self._programs[program]
        records = self._programs[program] = self._load(program)
        self._grow(sum(map(_size, records.values())))
        return records

    def _grow(self, size: int) -> None:
        self._memory += size
        while self._memory > MEMORY_BYTES and self._programs:
            _, records = self._programs.popitem(last=False)
            self._memory -= sum(map(_size, records.values()))

    def _load(self, program: str) -> dict[bytes, bytes]:
        records: dict[bytes, bytes] = {}
        if self._store is None:
            return records
        log = self._store.folder / f"{program}.runs"
        with suppress(OSError):
            for line in log.read_bytes().split(b"\n"):
                checksum, _, body = line.partition(b" ")
                if body and checksum == _checksum(program, body):
                    key, _, record = body.partition(b" ")
                    records.setdefault(key, record)
            log.touch()
        return records

    def _append(self, store: Store, program: str, body: bytes) -> None:
        with (store.folder / f"{program}.runs").open("ab", buffering=0) as log:
            if log.tell() + len(body) <= MAX_LOG_BYTES:
                # One write, so workers do not interleave. The newline first ends a torn line.
                store.note_growth(log.write(b"\n%s %s" % (_checksum(program, body), body)))


def _compress(output: bytes) -> bytes:
    # Setting up zlib's default window takes longer than compressing a short output.
    packer = zlib.compressobj(1, wbits=9, memLevel=1) if len(output) < 512 else zlib.compressobj(1)
    return packer.compress(output) + packer.flush()


def _checksum(program: str, body: bytes) -> bytes:
    return hashlib.sha256(program.encode() + body).hexdigest()[:16].encode()


def _size(record: bytes) -> int:
    return len(record) + ENTRY_OVERHEAD_BYTES
