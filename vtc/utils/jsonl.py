"""Reads and writes JSON Lines files, plain or compressed."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from vtc.errors import InputError
from vtc.utils.atomic import write_bytes, written
from vtc.utils.text_files import File, decoded, read_blocks, read_text

MAX_DEPTH = 100
_TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} levels deep, which is the limit."
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTAINERS = frozenset([dict, list])
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode

PlacedObjects = Iterable[tuple[str, dict[str, Any]]]
"""JSON objects, each after the words that name its place in a message."""


def read_objects(path: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each line's object, after the words that name its place in a message."""
    prefix = f"{path}, line "
    for numbers, objects in read_numbered_objects(path):
        yield from zip([f"{prefix}{number}" for number in numbers], objects, strict=True)


def read_numbered_objects(path: File) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
    """Yields a file's objects a block at a time, after the numbers of their lines."""
    for first, block in read_blocks(path):
        lines = block.splitlines()
        numbers: Sequence[int] = range(first, first + len(lines))
        try:
            objects = list(map(_decode_object, lines))
        except (ValueError, RecursionError):
            # Blank lines, NaN and half of a surrogate pair are not JSON, but real files have them.
            numbered = enumerate(decoded(path, block).split("\n"), first)
            texts = {number: line for number, line in numbered if line.strip()}
            numbers, expected = list(texts), "JSON Lines (one JSON object on each line)"
            objects = [parse_object(texts[n], f"{path}, line {n}", expected) for n in numbers]
        long = (line for line in lines if len(line) > 2 * MAX_DEPTH)
        may_be_deep = any(line.count(b"[") + line.count(b"{") > MAX_DEPTH for line in long)
        if may_be_deep and _is_too_deep(*objects):
            number = next(n for n, each in zip(numbers, objects, strict=True) if _is_too_deep(each))
            raise InputError(f"{path}, line {number}: {_TOO_DEEP}")
        yield numbers, objects


def read_document(path: Path) -> dict[str, Any]:
    """Reads a file that holds one JSON object."""
    return parse_object(read_text(path), str(path), "a JSON object")


def from_json(text: str | bytes) -> Any:
    """Decodes JSON as Python writes it, which may hold NaN."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(text)  # slower, but it takes NaN and half of a surrogate pair


def parse_json(text: str, place: str, expected: str) -> Any:
    """Decodes a user's JSON. If that fails, it says that `place` is not what was `expected`."""
    try:
        value = from_json(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place}: This is not {expected}: {getattr(error, 'msg', error)}."
        ) from error
    may_be_deep = isinstance(value, dict | list) and text.count("[") + text.count("{") > MAX_DEPTH
    if may_be_deep and _is_too_deep(value):
        raise InputError(f"{place}: {_TOO_DEEP}")
    return value


def parse_object(text: str, place: str, expected: str) -> dict[str, Any]:
    """Decodes a user's JSON as `parse_json` does, and refuses anything but an object."""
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
    """Refuses a stored record whose format is newer than this vtc."""
    version = fields.get("version", supported)
    if version != supported and str(version) not in map(str, range(1, supported + 1)):
        raise InputError(
            f"{place}: The format version is {version!r:.20}, and this vtc reads up to "
            f"{supported}. A later format needs a later vtc."
        )


def as_json(value: object) -> bytes:
    """Encodes a value from memory, such as one with NumPy's or pandas' types in it."""
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError:
        # Half of a surrogate pair is not text to polars, so its escape stands in for it.
        text = json.dumps(value, ensure_ascii=False, default=_plain)
        return as_json(json.loads(_SURROGATE.sub(lambda half: rf"\\u{ord(half[0]):x}", text)))


def as_plain_json(value: object) -> Any:
    """Returns a value with only JSON's own types in it. NaN becomes None."""
    return msgspec.json.decode(as_json(value))


def _plain(value: Any) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    return value.tolist() if hasattr(value, "tolist") else str(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)


def to_line(value: object) -> bytes:
    """Encodes a value as one line of JSON."""
    # ASCII escapes carry any reply, even one with half of a surrogate pair.
    return json.dumps(value).encode() + b"\n"


def write_objects(path: Path, values: Iterable[object]) -> None:
    """Writes each value as a line of JSON."""
    write_lines(path, map(to_line, values))


def write_lines(path: Path, lines: Iterable[bytes]) -> None:
    """Writes a file whole or not at all, and compresses it if its name ends in .gz or .zst."""
    with written(path) as file:
        file.writelines(lines)


def write_document(path: Path, value: object) -> None:
    """Writes a value as indented JSON."""
    write_bytes(path, json.dumps(value, indent=1).encode() + b"\n")
