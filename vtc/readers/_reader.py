import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from vtc.errors import Incomplete, InputError
from vtc.readers import _benchmarks, _csv, _inspect, _replies
from vtc.records.blocks import Block, as_blocks, read_score_blocks
from vtc.records.draws import COUNTED_AS_EMPTY, Draw, ScoredDraw
from vtc.records.files import (
    FIELDS,
    Placed,
    ScoredReader,
    as_draws,
    read_fields,
    records_an_error,
    stem,
    unpacked,
)
from vtc.settings.schema import Reading
from vtc.utils.console import notice, some
from vtc.utils.jsonl import parse_object, read_objects, read_text

_SECOND_OBJECT = re.compile(r"\}[ \t]*\n\s*\{")  # never within one JSON document
_MOST_NAMED = 5


class Reader:
    def __init__(self, options: Reading) -> None:
        self._options = options
        self._unread: set[str] = set()  # fields that a notice has named

    def draws(self, paths: Sequence[Path]) -> Iterator[tuple[str, Draw]]:
        """Raw draws, to be scored."""
        batches = [path for path in paths if "custom_id" in _first_line(path)]
        for path in (path for path in paths if path not in batches):
            if (foreign := self._foreign(path, scored=False)) is None:
                placed = self._relabelled(read_fields(path))
            else:
                placed = self._relabelled(foreign, stem(path))
            yield from as_draws(self._settled(placed, scored=False))
        if batches:
            placed = self._relabelled(_replies.batch_output(batches), stem(batches[0]))
            yield from as_draws(self._settled(_replies.numbered(placed), scored=False))

    def scored(self, path: Path, default_model: str) -> Iterator[tuple[str, ScoredDraw]]:
        foreign = self._foreign(path, scored=True)
        placed = self._own(path, read_fields(path)) if foreign is None else self._settled(foreign)
        return self._as_asked(ScoredReader(default_model).read(placed))

    def blocks(self, path: Path, default_model: str) -> Iterator[Block]:
        """The same as `scored`, in bulk."""
        reader, foreign = ScoredReader(default_model), self._foreign(path, scored=True)
        if foreign is None and self._options.outcome == "answer":
            return read_score_blocks(path, lambda placed: reader.read(self._own(path, placed)))
        placed = self._own(path, read_fields(path)) if foreign is None else self._settled(foreign)
        return as_blocks(self._as_asked(reader.read(placed)))

    def _as_asked(
        self, placed: Iterator[tuple[str, ScoredDraw]]
    ) -> Iterator[tuple[str, ScoredDraw]]:
        for place, draw in placed:
            if self._options.outcome == "pass":
                draw.outcomes = ["pass"] if draw.outcomes else []
            yield place, draw

    def holds_raw_draws(self, path: Path) -> bool:
        """Whether it is one of our files, with no score in it."""
        ours = {"instance", "output"} <= {name.strip().lower() for name in _first_line(path)}
        return ours and not any("outcomes" in fields for _, fields in read_fields(path))

    def _foreign(self, path: Path, *, scored: bool) -> Placed | None:
        """None for a file in our own format."""
        options, suffix = self._options, unpacked(path).suffix.lower()
        if suffix in (".csv", ".tsv"):
            return _csv.read_csv(path, options, scored=scored)
        if suffix == ".eval":
            return _inspect.read_archive(path, options, scored=scored)
        if suffix == ".json" and not _SECOND_OBJECT.search(text := read_text(path)):
            document = parse_object(text, str(path), "a JSON object, nor one on each line")
            if "raw_generations" in document:
                return _benchmarks.cruxeval(path, document)
            if isinstance(document.get("eval"), dict):
                if "task" in document["eval"]:
                    return _inspect.read_document(path, document, options, scored=scored)
                return _benchmarks.evalplus(path, document)
            if "outcomes" not in document and "output" not in document:
                raise InputError(f"{path}: not an Inspect log, nor results of EvalPlus or CRUXEval")
            return [(str(path), document)]
        first = _first_line(path).keys()
        if {"generations", "partition"} <= first:
            return _benchmarks.noveltybench(path)
        if scored and ("resps" in first or "custom_id" in first):
            raise InputError(f"{path}: holds replies without outcomes; run `vtc score` on it first")
        return _replies.lm_eval(path) if "resps" in first else None

    def _own(self, path: Path, placed: Placed) -> Placed:
        unread: set[str] = set()
        for place, fields in self._settled(placed) if self._options.errors == "empty" else placed:
            if "toolchain" not in fields:  # a user's fields decide nothing that vtc has scored
                unread |= fields.keys() - FIELDS
            yield place, fields
        if new := sorted(unread - self._unread):
            self._unread |= unread
            notice(
                f"{path}: fields that are not read: {some(map(repr, new), 10)}. "
                "Only 'outcomes' says what a draw earned, and is [] for a failed one"
            )

    def _settled(self, placed: Placed, *, scored: bool = True) -> Placed:
        """An error is counted as a failed attempt if the user says so, and otherwise stops all."""
        empty: dict[str, Any] = {"output": "", "trace": COUNTED_AS_EMPTY}
        if scored:
            empty = {"outcomes": [], "units": {}, "quality": 0.0, "status": COUNTED_AS_EMPTY}
        errors = 0
        named: list[str] = []
        for place, fields in placed:
            if records_an_error(fields):
                errors += 1
                if errors <= _MOST_NAMED:
                    named.append(f"{place} ({fields.get('error') or 'error'!s:.200})")
                kept = {k: v for k, v in fields.items() if k not in ("error", "status")}
                fields = kept | empty
            yield place, fields
        if errors and self._options.errors == "empty":
            notice(f"Counted as failed attempts: {errors} draws with errors, such as {named[0]}")
        elif errors:
            raise Incomplete(
                f"{errors} draws have an error or are missing:\n" + "\n".join(named) + "\n"
                "Make them again; or, to count them as failed attempts, add errors=empty."
            )

    def _relabelled(self, placed: Placed, default_model: str | None = None) -> Placed:
        """With the user's names for the task and the configuration, and our ids."""
        keys = {"task", "model", "thinking", "temperature"}
        given = self._options.model_dump(include=keys, exclude_none=True)
        if not (given or self._ids or default_model):
            yield from placed
            return
        for place, fields in placed:
            fields = ({"model": default_model} if default_model else {}) | fields | given
            if "task" not in fields:
                raise InputError(f"{place}: say which task these draws are of, with task=NAME")
            if self._ids and (theirs := str(fields.get("instance"))) not in self._ids:
                raise InputError(f"{place}: {self._options.ids} has no id {theirs!r}")
            yield place, fields | ({"instance": self._ids[theirs]} if self._ids else {})

    @cached_property
    def _ids(self) -> dict[str, str]:
        return _csv.read_ids(self._options.ids) if self._options.ids else {}


def _first_line(path: Path) -> dict[str, Any]:
    if unpacked(path).suffix.lower() in (".csv", ".tsv", ".eval", ".json"):
        return {}
    return next((fields for _, fields in read_objects(path)), {})
