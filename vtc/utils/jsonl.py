"""JSON Lines files, plain or compressed."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from pydantic import BaseModel, ValidationError

from vtc.errors import InputError
from vtc.utils.atomic import atomic_path, write_bytes

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAX_LINE_CHARACTERS = 32_000_000
MAX_DOCUMENT_CHARACTERS = 500_000_000
MAX_DEPTH = 100
# A compressed file may grow to this many characters, and beyond that by this factor.
FREE_EXPANSION, MAX_EXPANSION = 64_000_000, 500
_BLOCK_CHARACTERS = 1 << 17  # so that what is decoded from a block stays in the processor's cache
_LEAST_COST_OF_A_LINE = 16
Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path) -> str:
    parts, size = [], 0
    for part in _parts(path):
        parts.append(part)
        if (size := size + len(part)) > MAX_DOCUMENT_CHARACTERS:
            raise InputError(f"{path}: longer than {MAX_DOCUMENT_CHARACTERS:,} characters")
    return "".join(parts)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a UTF-8 text file that are not blank."""
    return (pair for block in read_blocks(path) for pair in lines_of(*block))


def lines_of(first: int, block: str) -> Iterator[tuple[int, str]]:
    numbered = enumerate(io.StringIO(block), first)
    return ((number, line) for number, line in numbered if not line.isspace())


def read_blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each after the number of its first."""
    number, rest = 1, ""
    for part in _parts(path):
        if len(rest) + len(part.partition("\n")[0]) >= MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters"
            )
        if end := part.rfind("\n") + 1:
            yield number, rest + part[:end]
            number, rest = number + part.count("\n"), ""
        rest += part[end:]
    if rest:
        yield number, rest


def _parts(path: Path) -> Iterator[str]:
    unpack: Any = {".gz": gzip.open, ".zst": zstd.open}.get(path.suffix.lower())
    try:
        with (
            path.open("rb") as raw,
            io.TextIOWrapper(unpack(raw) if unpack else raw, encoding="utf-8-sig") as file,
        ):
            cost = 0
            while part := file.read(_BLOCK_CHARACTERS):
                if (
                    unpack
                    and (cost := cost + _cost(part)) > FREE_EXPANSION + MAX_EXPANSION * raw.tell()
                ):
                    raise InputError(f"{path}: unpacks to over {MAX_EXPANSION} times its size")
                yield part
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _cost(text: str) -> int:
    return max(len(text), _LEAST_COST_OF_A_LINE * text.count("\n"))


def read_objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's object, after the words that name its place in a message."""
    return objects_of(path, read_lines(path))


def objects_of(
    path: Path, lines: Iterable[tuple[int, str]]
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


def parse_object(text: str, place: str, expected: str) -> dict[str, Any]:
    try:
        value = from_json(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not {expected}: {getattr(error, 'msg', error)}") from error
    if not isinstance(value, dict):
        raise InputError(f"{place}: not {expected}")
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value):
        raise InputError(f"{place}: nested more than {MAX_DEPTH} levels deep")
    return value


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [m for each in members for m in each if isinstance(m, dict | list)]):
            return False
    return True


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
