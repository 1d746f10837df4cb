"""JSON Lines files, plain or compressed."""

import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from vtc.errors import InputError
from vtc.utils.atomic import atomic_path, write_bytes
from vtc.utils.text_files import File, read_lines, read_text, zstd

MAX_DEPTH = 100

PlacedObjects = Iterable[tuple[str, dict[str, Any]]]
"""JSON objects, each after the words that name its place in a message."""


def read_objects(path: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's object, after the words that name its place in a message."""
    return objects_of(path, read_lines(path))


def objects_of(
    path: File, lines: Iterable[tuple[int, str]]
) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in lines:
        place = f"{path}, line {number}"
        yield place, parse_object(line, place, "JSON Lines (one JSON object on each line)")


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
        raise InputError(f"{place}: not {expected}: {getattr(error, 'msg', error)}") from error
    may_be_deep = isinstance(value, dict | list) and text.count("[") + text.count("{") > MAX_DEPTH
    if may_be_deep and _is_too_deep(value):
        raise InputError(f"{place}: nested more than {MAX_DEPTH} levels deep")
    return value


def parse_object(text: str, place: str, expected: str) -> dict[str, Any]:
    value = parse_json(text, place, expected)
    if not isinstance(value, dict):
        raise InputError(f"{place}: not {expected}")
    return value


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [m for each in members for m in each if isinstance(m, dict | list)]):
            return False
    return True


def check_version(fields: dict[str, Any], supported: int, place: str) -> None:
    version = fields.get("version", supported)
    if version != supported and str(version) not in map(str, range(1, supported + 1)):
        raise InputError(
            f"{place}: the format version is {version!r:.20}, and this vtc reads up to "
            f"{supported}; a later format needs a later vtc"
        )


def to_line(value: object) -> str:
    # ASCII escapes carry any reply, even one with half of a surrogate pair.
    return json.dumps(value) + "\n"


def write_objects(path: Path, values: Iterable[object]) -> None:
    write_lines(path, map(to_line, values))


def write_lines(path: Path, texts: Iterable[str]) -> None:
    lines = map(str.encode, texts)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        match path.suffix.lower():
            case ".gz":
                # No name or time in the header, so that equal content gives equal bytes.
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    packed.writelines(lines)
            case ".zst":
                with zstd.ZstdFile(file, "wb") as squeezed:
                    squeezed.writelines(lines)
            case _:
                file.writelines(lines)


def write_document(path: Path, value: object) -> None:
    write_bytes(path, json.dumps(value, indent=1).encode() + b"\n")
