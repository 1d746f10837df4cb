"""Turns JSON objects into columns, without making a Python object of each value."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl
from msgspec import Raw
from msgspec.structs import astuple

from vtc.errors import InputError
from vtc.readers.source import Column, Source
from vtc.thinking import OPENING_TAG
from vtc.utils.console import tracked
from vtc.utils.jsonl import PlacedObjects, objects_of, read_objects
from vtc.utils.text_files import File, read_blocks, read_lines

MAX_FIELDS = 1000
_MAX_UNREAD_BYTES = 64
_MAX_OBJECT_BYTES = 1000  # more, since an object may hold a verdict
_OBJECTS_IN_A_BLOCK = 500
_BLOCKS_IN_A_FRAME = 40
_ABSENT, _LINE_BREAK = Raw(b""), Raw(b"\n")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ANY_FIELDS = msgspec.json.Decoder(dict[str, Raw])

Names = tuple[str, ...]


class Block(NamedTuple):
    """Some objects' values as JSON, in the order of `names`, as lines with NUL for a separator."""

    names: Names
    cells: bytes
    rows: int


@dataclass(kw_only=True)
class Objects(Source):
    """Rows that some function makes one at a time, such as those of another tool's results."""

    make: Callable[[], PlacedObjects]

    def objects(self) -> PlacedObjects:
        return self.make()

    def columns(self, is_read: Callable[[str], bool]) -> dict[str, Column]:
        return _as_columns(self.name, _encoded_blocks(self.make()), is_read)


class InMemory(Objects):
    """Rows that may hold values which JSON lacks, such as NaN, dates and NumPy's numbers."""

    def objects(self) -> PlacedObjects:
        return ((place, json.loads(as_json(fields))) for place, fields in self.make())


@dataclass(kw_only=True)
class JsonLines(Source):
    file: File

    def objects(self) -> PlacedObjects:
        return read_objects(self.file)

    def columns(self, is_read: Callable[[str], bool]) -> dict[str, Column]:
        try:
            return _as_columns(self.name, self._blocks(), is_read)
        except pl.exceptions.PolarsError:
            # The careful parser names the line that is not UTF-8, or not a whole object.
            return _as_columns(self.name, _encoded_blocks(self.objects()), is_read)

    def place(self, row: int) -> str:
        return f"{self.name}, line {next(islice(read_lines(self.file), row, None))[0]}"

    def _blocks(self) -> Iterator[Block]:
        names: Names = ()
        for first, text in read_blocks(self.file):
            try:
                yield (block := _split(text, names))
                names = block.names
            except (ValueError, RecursionError):
                # The careful parser takes NaN and half of a surrogate pair, and names a bad line.
                yield from _encoded_blocks(objects_of(self.file, first, text))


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
    names: Names = ()
    remaining = iter(placed)
    while lines := [as_json(fields) for _, fields in islice(remaining, _OBJECTS_IN_A_BLOCK)]:
        yield (block := _split(b"\n".join(lines), names))
        names = block.names


def _split(lines: bytes, expected: Names) -> Block:
    # Decoding is much quicker if the fields are known, as they mostly are from the last block.
    try:
        names, rows = expected, list(map(astuple, _decoder(expected).decode_lines(lines)))
    except ValueError:
        objects = _ANY_FIELDS.decode_lines(lines)
        names = tuple(dict.fromkeys(chain(expected, *objects)))[: MAX_FIELDS + 1]
        rows = [(_LINE_BREAK, *(each.get(name, _ABSENT) for name in names)) for each in objects]
    return Block(names, b"\0".join(chain.from_iterable(rows)), len(rows))


@lru_cache(maxsize=64)
def _decoder(names: Names) -> "msgspec.json.Decoder[Any]":
    # No object has the first field, so each row starts with its default.
    defaults = [(os.urandom(16).hex(), _LINE_BREAK), *((name, _ABSENT) for name in names)]
    fields = [(f"f{i}", Raw, msgspec.field(default=d, name=n)) for i, (n, d) in enumerate(defaults)]
    return msgspec.json.Decoder(
        msgspec.defstruct("Row", fields, forbid_unknown_fields=True, gc=False)
    )


def _as_columns(
    name: str, blocks: Iterable[Block], is_read: Callable[[str], bool]
) -> dict[str, Column]:
    frames: list[Future[pl.DataFrame]] = []
    blocks = tracked(blocks, f"Reading {Path(name).name}", None, "rows", attrgetter("rows"))
    # polars works on some blocks while the next are decoded.
    with ThreadPoolExecutor(1) as worker:
        for names, alike in groupby((each for each in blocks if each.cells), attrgetter("names")):
            if len(names) > MAX_FIELDS:
                raise InputError(
                    f"{name}: The file has more than {MAX_FIELDS:,} different fields, which is the "
                    "limit. Remove those that vtc does not need."
                )
            while parts := list(islice(alike, _BLOCKS_IN_A_FRAME)):
                frames.append(worker.submit(_as_frame, names, parts, is_read))
                wait(frames[-3:-2])  # so that blocks do not pile up in memory
    whole = pl.concat([pl.DataFrame(), *(frame.result() for frame in frames)], how="diagonal")
    columns = {}
    for series in whole.drop("start", "end", strict=False):
        texts, codes, _ = Column.of(series)
        unquoted = texts.to_frame("json").select(_unquoted(pl.col("json"))).to_series()
        columns[series.name[1:]] = Column(unquoted, codes, texts.str.contains(r"^[\[{]").any())
    return columns


def _as_frame(names: Names, parts: list[Block], is_read: Callable[[str], bool]) -> pl.DataFrame:
    # The prefix keeps polars from taking a name for a pattern.
    schema = {f"_{name}": pl.Categorical() if is_read(name) else pl.String() for name in names}
    frame = pl.read_csv(
        b"\0".join([*(each.cells for each in parts), b""]),
        separator="\0",
        quote_char=None,
        has_header=False,
        skip_lines=1,
        schema={"start": pl.Categorical(), **schema, "end": pl.Categorical()},
    )
    if len(frame) != sum(each.rows for each in parts):
        raise pl.exceptions.ShapeError("an object takes several lines")
    unread = [f"_{name}" for name in names if not is_read(name)]
    return frame.with_columns(_shortened(pl.col(n)).cast(pl.Categorical).alias(n) for n in unread)


def _unquoted(value: pl.Expr) -> pl.Expr:
    is_text = value.str.starts_with('"')
    text = pl.when(is_text).then(value).str.json_decode(pl.String)
    return pl.when(is_text).then(text).otherwise(value.replace("null", ""))


def _shortened(value: pl.Expr) -> pl.Expr:
    """Replaces long values by a hash that is equal for a raw reply and for its scored copy."""
    text = _unquoted(value).str.strip_prefix(OPENING_TAG)
    most = pl.when(value.str.starts_with("{")).then(_MAX_OBJECT_BYTES).otherwise(_MAX_UNREAD_BYTES)
    is_long = text.str.len_bytes() > most
    unmarked = value.str.replace(f'^"{OPENING_TAG}', '"').replace("null", None)
    return pl.when(is_long).then(pl.format('"#{}"', text.hash())).otherwise(unmarked)
