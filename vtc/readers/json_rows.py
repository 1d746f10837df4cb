"""Turns JSON objects into columns, without making a Python object of each value."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
from msgspec import Raw

from vtc.errors import InputError
from vtc.readers.source import Column, Source
from vtc.thinking import OPENING_TAG
from vtc.utils.jsonl import PlacedObjects, objects_of, read_objects
from vtc.utils.text_files import File, lines_of, read_blocks, read_lines

MAX_FIELDS = 1000
_MAX_UNREAD_BYTES = 64
_OBJECTS_IN_A_BLOCK = 2000
_ABSENT = Raw(b"")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ANY_FIELDS = msgspec.json.Decoder(dict[str, Raw])

Block = tuple[int, dict[str, bytes]]  # its number of rows, and each field's JSON values, joined


@dataclass(kw_only=True)
class Objects(Source):
    """Rows that some function makes one at a time, such as those of another tool's results."""

    make: Callable[[], PlacedObjects]

    def objects(self) -> PlacedObjects:
        return self.make()

    def columns(self, is_read: Callable[[str], bool]) -> dict[str, Column]:
        return _as_columns(self.name, _encoded_blocks(self.objects()), is_read)


@dataclass(kw_only=True)
class JsonLines(Source):
    file: File

    def objects(self) -> PlacedObjects:
        return read_objects(self.file)

    def columns(self, is_read: Callable[[str], bool]) -> dict[str, Column]:
        return _as_columns(self.name, self._blocks(), is_read)

    def place(self, row: int) -> str:
        return f"{self.name}, line {next(islice(read_lines(self.file), row, None))[0]}"

    def _blocks(self) -> Iterator[Block]:
        names: tuple[str, ...] = ()
        for first, text in read_blocks(self.file):
            try:
                rows, fields = _split(text, names)
            except (msgspec.DecodeError, RecursionError):
                # The careful parser takes NaN and half of a surrogate pair, and names a bad line.
                yield from _encoded_blocks(objects_of(self.file, lines_of(first, text)))
            else:
                names = tuple(fields)
                yield rows, fields


def as_json(value: object) -> bytes:
    """Encodes a value from memory, such as one with NumPy's or pandas' types in it."""
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError:
        # Half of a surrogate pair is not text to polars, so its escape stands in for it.
        text = json.dumps(value, ensure_ascii=False, default=_plain)
        return as_json(json.loads(_SURROGATE.sub(lambda half: rf"\\u{ord(half[0]):x}", text)))


def _plain(value: Any) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    return value.tolist() if hasattr(value, "tolist") else str(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)


def _encoded_blocks(placed: PlacedObjects) -> Iterator[Block]:
    names: tuple[str, ...] = ()
    remaining = iter(placed)
    while lines := [as_json(fields) for _, fields in islice(remaining, _OBJECTS_IN_A_BLOCK)]:
        rows, fields = _split(b"\n".join(lines), names)
        names = tuple(fields)
        yield rows, fields


def _split(lines: str | bytes, expected: tuple[str, ...]) -> Block:
    # Decoding is twice as quick if the fields are known, as they mostly are from the last block.
    with suppress(msgspec.ValidationError, ValueError):
        rows = _decoder(expected).decode_lines(lines)
        getters = {name: attrgetter(f"f{index}") for index, name in enumerate(expected)}
        return len(rows), {name: b"\0".join(map(get, rows)) for name, get in getters.items()}
    objects = _ANY_FIELDS.decode_lines(lines)
    names = islice(
        dict.fromkeys([*expected, *(n for each in objects for n in each)]), MAX_FIELDS + 1
    )
    return len(objects), {n: b"\0".join([each.get(n, _ABSENT) for each in objects]) for n in names}


@lru_cache(maxsize=64)
def _decoder(names: tuple[str, ...]) -> "msgspec.json.Decoder[Any]":
    fields = [(f"f{i}", Raw, msgspec.field(default=_ABSENT, name=n)) for i, n in enumerate(names)]
    return msgspec.json.Decoder(
        msgspec.defstruct("Row", fields, forbid_unknown_fields=True, gc=False)
    )


def _as_columns(
    name: str, blocks: Iterable[Block], is_read: Callable[[str], bool]
) -> dict[str, Column]:
    frames: list[Future[pl.DataFrame]] = []
    # polars works on one block while the next is decoded.
    with ThreadPoolExecutor(1) as worker:
        for rows, fields in blocks:
            if len(fields) > MAX_FIELDS:
                raise InputError(f"{name}: has more than {MAX_FIELDS:,} different fields")
            if len(frames) > 2:
                frames[-3].result()  # so that blocks do not pile up in memory
            if rows:
                frames.append(worker.submit(_as_frame, fields or {"": b"\0" * (rows - 1)}, is_read))
    if not frames:
        return {}
    whole = pl.concat([frame.result() for frame in frames], how="diagonal")
    columns = {series.name[1:]: Column.of(series) for series in whole}
    return {
        field: Column(
            each.texts.to_frame("json").select(_unquoted(pl.col("json"))).to_series(),
            each.codes,
            bool(each.texts.str.contains(r"^[\[{]").any()),
        )
        for field, each in columns.items()
    }


def _as_frame(fields: dict[str, bytes], is_read: Callable[[str], bool]) -> pl.DataFrame:
    columns = []
    for name, joined in fields.items():
        # The prefix keeps polars from taking a name for a pattern.
        values = pl.Series(f"_{name}", [joined]).cast(pl.String).str.split("\0").item()
        if not is_read(name) and values.str.len_bytes().max():
            values = values.to_frame("json").select(_shortened(pl.col("json"))).to_series()
        columns.append(values.cast(pl.Categorical).alias(f"_{name}"))
    return pl.DataFrame(columns)


def _unquoted(value: pl.Expr) -> pl.Expr:
    is_text = value.str.starts_with('"')
    text = pl.when(is_text).then(value).str.json_decode(pl.String)
    return pl.when(is_text).then(text).otherwise(value.replace({"": None, "null": ""}))


def _shortened(value: pl.Expr) -> pl.Expr:
    """Replaces long values by a hash that is equal for a raw reply and for its scored copy."""
    text = _unquoted(value).str.strip_prefix(OPENING_TAG)
    is_long = text.str.len_bytes() > _MAX_UNREAD_BYTES
    unmarked = value.str.replace(f'^"{OPENING_TAG}', '"').replace("null", "")
    return pl.when(is_long).then(pl.format('"#{}"', text.hash())).otherwise(unmarked)
