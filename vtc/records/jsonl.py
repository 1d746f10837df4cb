"""JSON Lines files, plain or compressed, and writes that leave a file whole or absent."""

import gzip
import json
import os
import sys
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from vtc.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LINE_CHARACTERS = 32_000_000
Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path) -> str:
    return "".join(line for _, line in _all_lines(path))


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a UTF-8 text file that are not blank."""
    return ((number, line) for number, line in _all_lines(path) if not line.isspace())


def _all_lines(path: Path) -> Iterator[tuple[int, str]]:
    number = 0
    try:
        with _open_text(path) as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{path}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters"
                    )
                yield number, line
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _open_text(path: Path) -> TextIO:
    match path.suffix.lower():
        case ".gz":
            return gzip.open(path, "rt", encoding="utf-8-sig")
        case ".zst":
            return zstd.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def read_objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's object, after the words that name its place in a message."""
    for number, line in read_lines(path):
        place = f"{path}, line {number}"
        yield place, parse_object(line, place, "JSON Lines (one JSON object on each line)")


def read_document(path: Path) -> dict[str, Any]:
    return parse_object(read_text(path), str(path), "a JSON object")


def parse_object(text: str, place: str, expected: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not {expected}: {getattr(error, 'msg', error)}") from error
    if not isinstance(value, dict):
        raise InputError(f"{place}: not {expected}")
    return value


def validate(model: type[Model], fields: object, place: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(part) for part in first["loc"])
        if first["type"] == "missing":
            raise InputError(f"{place}: the field '{field}' is missing") from error
        cause = first["msg"].removeprefix("Value error, ")
        if field:
            cause = f"'{field}' is {first['input']!r:.60}: {cause}"
        raise InputError(f"{place}: {cause}") from error


def check_version(fields: dict[str, Any], supported: int, place: str) -> None:
    version = fields.get("version", supported)
    if str(version) != str(supported):
        raise InputError(
            f"{place}: the format version is {version!r:.20}, and this vtc reads {supported}; "
            "a later format needs a later vtc"
        )


def to_line(value: object) -> str:
    # ASCII escapes carry any reply, even one with half of a surrogate pair.
    return json.dumps(value) + "\n"


def write_objects(path: Path, values: Iterable[object]) -> None:
    write_lines(path, map(to_line, values))


def write_lines(path: Path, texts: Iterable[str]) -> None:
    lines = map(str.encode, texts)
    with replacing(path) as temporary, temporary.open("wb") as file:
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
    with replacing(path) as temporary:
        temporary.write_bytes(json.dumps(value, indent=1).encode() + b"\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes the place of `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
