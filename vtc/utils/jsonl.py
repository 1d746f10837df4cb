"""JSON Lines files, plain or compressed."""

import gzip
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from vtc.errors import InputError
from vtc.utils.atomic import atomic_path, write_bytes
from vtc.utils.text_files import File, lines_of, read_blocks, read_text, zstd

MAX_DEPTH = 100
_GZIP_LEVEL = 4  # twice as fast as the usual 6, for files that are a little larger
_CONTAINERS = frozenset([dict, list])
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode

PlacedObjects = Iterable[tuple[str, dict[str, Any]]]
"""JSON objects, each after the words that name its place in a message."""


def read_objects(path: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each line's object, after the words that name its place in a message."""
    return chain.from_iterable(objects_of(path, *block) for block in read_blocks(path))


def objects_of(path: File, first: int, block: bytes) -> PlacedObjects:
    """Parses some whole lines of a file, of which the first has the number `first`."""
    lines, prefix = block.splitlines(), f"{path}, line "
    try:
        values = list(map(_decode_object, lines))
        pairs = zip(values, lines, strict=True)
        long = ((value, line) for value, line in pairs if len(line) > 2 * MAX_DEPTH)
        if not _is_too_deep(
            *(v for v, line in long if line.count(b"[") + line.count(b"{") > MAX_DEPTH)
        ):
            return [(f"{prefix}{number}", value) for number, value in enumerate(values, first)]
    except (ValueError, RecursionError):
        pass  # the careful parser skips blank lines, takes NaN, and names a bad line
    expected = "JSON Lines (one JSON object on each line)"
    placed = ((f"{prefix}{number}", line) for number, line in lines_of(path, first, block))
    return ((place, parse_object(line, place, expected)) for place, line in placed)


def read_document(path: Path) -> dict[str, Any]:
    return parse_object(read_text(path), str(path), "a JSON object")


def from_json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(text)  # slower, but it takes NaN and half of a surrogate pair


def parse_json(text: str, place: str, expected: str) -> Any:
    try:
        value = from_json(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place}: This is not {expected}: {getattr(error, 'msg', error)}."
        ) from error
    may_be_deep = isinstance(value, dict | list) and text.count("[") + text.count("{") > MAX_DEPTH
    if may_be_deep and _is_too_deep(value):
        raise InputError(
            f"{place}: The JSON is nested more than {MAX_DEPTH} levels deep, which is the limit."
        )
    return value


def parse_object(text: str, place: str, expected: str) -> dict[str, Any]:
    value = parse_json(text, place, expected)
    if not isinstance(value, dict):
        raise InputError(f"{place}: This is not {expected}.")
    return value


def _is_too_deep(*values: Any) -> bool:
    level = list(values)
    for _ in range(MAX_DEPTH):
        members = chain.from_iterable(e.values() if type(e) is dict else e for e in level)
        if not (level := [each for each in members if type(each) in _CONTAINERS]):
            return False
    return True


def check_version(fields: dict[str, Any], supported: int, place: str) -> None:
    version = fields.get("version", supported)
    if version != supported and str(version) not in map(str, range(1, supported + 1)):
        raise InputError(
            f"{place}: The format version is {version!r:.20}, and this vtc reads up to "
            f"{supported}. A later format needs a later vtc."
        )


def to_line(value: object) -> bytes:
    # ASCII escapes carry any reply, even one with half of a surrogate pair.
    return json.dumps(value).encode() + b"\n"


def write_objects(path: Path, values: Iterable[object]) -> None:
    write_lines(path, map(to_line, values))


def write_lines(path: Path, lines: Iterable[bytes]) -> None:
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        match path.suffix.lower():
            case ".gz":
                # No name or time in the header, so that equal content gives equal bytes.
                with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
                    packed.writelines(lines)
            case ".zst":
                with zstd.ZstdFile(file, "wb") as squeezed:
                    squeezed.writelines(lines)
            case _:
                file.writelines(lines)


def write_document(path: Path, value: object) -> None:
    write_bytes(path, json.dumps(value, indent=1).encode() + b"\n")
