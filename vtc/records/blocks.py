"""Scored draws in bulk, for analysis.

Lines as vtc writes them are decoded a block at a time. A block with anything else in it goes
through the same reader as all other records, which is lenient and explains what it refuses.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Raw

from vtc.errors import InputError
from vtc.records.draws import Configuration, DrawKey, ScoredDraw
from vtc.records.files import Placed, as_fields
from vtc.settings.schema import Arm
from vtc.utils.jsonl import lines_of, objects_of, read_blocks

_Label = Annotated[str, Meta(min_length=1)]
_Count = Annotated[int, Meta(ge=0)]
Outcomes = list[_Label] | dict[_Label, Annotated[float, Meta(ge=0, lt=1e100)]]
_NULL = Raw(b"null")
_DRAWS_IN_A_BLOCK = 2000


class Score(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    """A `ScoredDraw`. What analysis does not look into stays JSON."""

    version: Literal[1] = 1
    task: _Label
    edition: _Label | None = None
    arm: Arm = "main"
    model: _Label
    thinking: bool = False
    temperature: Annotated[float, Meta(ge=0)] | None = None
    instance: _Label
    chain: _Count | None = None
    draw: _Count
    output: str | None = None
    instance_fingerprint: str | None = None
    settings_fingerprint: str | None = None
    output_tokens: _Count | None = None
    status: str | None = None
    quality: float | None = None
    outcomes: Outcomes
    units: dict[str, Outcomes] = {}
    set_measures: dict[str, float] | None = None
    settings: Raw = _NULL
    toolchain: Raw = _NULL
    trace: Raw = _NULL
    answer: Raw = _NULL
    generator: Raw = _NULL
    stop_reason: Raw = _NULL
    input_tokens: Raw = _NULL
    environment: Raw = _NULL
    draw_fingerprint: Raw = _NULL

    @property
    def key(self) -> DrawKey:
        return DrawKey(Configuration(*configuration_of(self)), self.instance, self.chain, self.draw)


class Block(NamedTuple):
    scores: list[Score]
    place: Callable[[int], str]  # of the score with that index


configuration_of = attrgetter(*Configuration._fields)
_DECODER = msgspec.json.Decoder(Score)
_DECODED = [field.name for field in msgspec.structs.fields(Score) if field.type is not Raw]


def read_score_blocks(
    path: Path, read_slowly: Callable[[Placed], Iterable[tuple[str, ScoredDraw]]]
) -> Iterator[Block]:
    empty = True
    for first, text in read_blocks(path):
        empty &= text.isspace()
        if scores := _decode(text):
            yield Block(scores, partial(_place, path, first))
        else:
            yield from as_blocks(read_slowly(as_fields(objects_of(path, lines_of(first, text)))))
    if empty:
        raise InputError(f"{path}: holds no draws")


def as_blocks(placed: Iterable[tuple[str, ScoredDraw]]) -> Iterator[Block]:
    remaining = iter(placed)
    while pairs := list(islice(remaining, _DRAWS_IN_A_BLOCK)):
        yield Block(
            [_convert(draw) for _, draw in pairs], [place for place, _ in pairs].__getitem__
        )


def _place(path: Path, first: int, index: int) -> str:
    return f"{path}, line {first + index}"


def _decode(text: str) -> list[Score] | None:
    try:
        scores = _DECODER.decode_lines(text)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return None
    kinds = set(map(attrgetter("status", "arm", "chain"), scores))
    usual = all(
        str(s).lower() != "error" and (arm == "chain") == (chain is not None)
        for s, arm, chain in kinds
    )
    return scores if usual and len(scores) == text.count("\n") + (text[-1] != "\n") else None


def _convert(draw: ScoredDraw) -> Score:
    settings, toolchain = (
        _NULL if value is None else Raw(json.dumps(value).encode())
        for value in (draw.settings, draw.toolchain)
    )
    fields = {name: draw.__dict__[name] for name in _DECODED}
    return Score(**fields, settings=settings, toolchain=toolchain)
