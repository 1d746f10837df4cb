"""Reads UTF-8 text from files and pipes, plain or compressed, within the limits on input."""

import gzip
import io
import shutil
import sys
import tempfile
import weakref
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from vtc.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAX_LINE_BYTES = 32_000_000
MAX_DOCUMENT_BYTES = 500_000_000
# A compressed file may grow to this many bytes, and beyond that by this factor.
FREE_EXPANSION, MAX_EXPANSION = 64_000_000, 500
_BLOCK_BYTES = 1 << 19  # so that what is decoded from a block stays in the processor's cache
_MIN_COST_OF_A_LINE = 16
NOT_UTF8 = "This is not UTF-8 text. Please save it as UTF-8."
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".zst": zstd.open}
_SIGNATURES = {b"\x1f\x8b": ".gz", b"\x28\xb5": ".zst"}


class Pipe:
    """Holds a copy of what came through a pipe, which can be read more than once, like a path."""

    name = "stdin"

    def __init__(self, shown_as: str, stream: IO[bytes]) -> None:
        self._shown_as = shown_as
        with tempfile.NamedTemporaryFile(delete=False) as copy:
            self._path = Path(copy.name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)
        with self.open("rb") as file:
            self.suffix = _SIGNATURES.get(file.read(2), "")

    def open(self, mode: str) -> IO[bytes]:
        return self._path.open(mode)

    def __str__(self) -> str:
        return self._shown_as


File = Path | Pipe


def unpacked_name(file: File) -> Path:
    """Returns a file's name without the ending of its compression."""
    name = Path(file.name)
    return name.with_suffix("") if file.suffix.lower() in _UNPACKERS else name


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """Opens a file's bytes, and explains any failure to read or unpack them."""
    try:
        with file.open("rb") as raw:
            yield raw
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise InputError(
            f"{file}: The file cannot be read: {getattr(error, 'strerror', None) or error}."
        ) from error


def read_text(file: File) -> str:
    """Returns a whole file's text, without a BOM and with line feeds as its line breaks."""
    return decoded(file, read_bytes(file))


def read_bytes(file: File) -> bytes:
    """Returns a whole file's unpacked bytes, or refuses a file that is past the limit."""
    whole = io.BytesIO()
    for part in read_parts(file):
        if whole.tell() + whole.write(part) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{file}: The file is longer than {MAX_DOCUMENT_BYTES:,} bytes, which is the "
                "limit. If it holds draws, save it as JSON Lines."
            )
    return whole.getvalue()


def decoded(file: object, data: bytes) -> str:
    """Returns a file's bytes as text, with any kind of line break as a line feed."""
    try:
        return with_line_feeds(data).decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: {NOT_UTF8}") from error


def with_line_feeds(data: bytes) -> bytes:
    """Turns the line breaks of Windows and of old Macs into line feeds."""
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def read_blocks(file: File) -> Iterator[tuple[int, bytes]]:
    """Yields runs of whole lines, each after the number of its first line."""
    number = 1
    for part in read_parts(file):
        if len(part) >= MAX_LINE_BYTES and len(part) - part.rfind(b"\n", 0, -1) > MAX_LINE_BYTES:
            line = number + part.count(b"\n", 0, -1)
            raise InputError(
                f"{file}, line {line}: The line is longer than {MAX_LINE_BYTES:,} bytes, which is "
                "the limit."
            )
        yield number, part
        number += len(part) - len(part.replace(b"\n", b""))  # quicker than `count`


def read_parts(file: File) -> Iterator[bytes]:
    """Yields a file's unpacked bytes, in parts that end with a line unless it is too long."""
    unpack = _UNPACKERS.get(file.suffix.lower())
    with opened(file) as raw, unpack(raw) if unpack else raw as stream:
        cost, mark = 0, BOM_UTF8
        while part := stream.read(_BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES):
            if unpack:
                cost += max(len(part), _MIN_COST_OF_A_LINE * part.count(b"\n"))
                if cost > FREE_EXPANSION + MAX_EXPANSION * raw.tell():
                    raise InputError(
                        f"{file}: The file unpacks to over {MAX_EXPANSION} times its size, which "
                        "is the limit. Unpack it yourself first."
                    )
            yield part.removeprefix(mark)
            mark = b""
