"""Reads the whole records behind a table, for the commands that need the replies too.

The table holds no replies, so that its size does not grow with theirs. Each source is read again,
and each of its rows gets the labels, number and outcomes that the table decided on.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

from vtc.errors import InputError
from vtc.readers.cells import bad_cell, parse_cell, parse_nested
from vtc.readers.column_names import ColumnNames, plain_name
from vtc.readers.csv_rows import Csv
from vtc.readers.json_rows import as_json
from vtc.readers.source import Source
from vtc.readers.table import KEY, DrawTable
from vtc.records.draws import (
    COUNTED_AS_EMPTY,
    CUT_OFF_REASONS,
    FIELD_TYPES,
    NOT_SCORED,
    OUTCOMES,
    REPLY_FIELDS,
    THOUGHT_APART,
    VERDICT_FIELDS,
    Configuration,
    Draw,
    DrawKey,
    ScoredDraw,
)
from vtc.thinking import mark_cut_off_thinking

Fields = dict[str, Any]
Pairs = list[tuple[str, str]]  # their name for a field, and ours

_ROWS_AT_ONCE = 10_000
_NUMBERS = frozenset([int, float, bool])
# Other providers' words for the stop reasons that generated draws have.
_STOP_REASONS = {
    "max_output_tokens": "max_tokens",
    "model_context_window_exceeded": "model_length",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "refusal": "content_filter",
    "safety": "content_filter",
}
_REASONING_FIELDS = (THOUGHT_APART, "reasoning", "reasoning_content")
_RECORDED = frozenset([*FIELD_TYPES, "error", "finish_reason", NOT_SCORED])
# The table has decided on these.
_DECIDED = frozenset(["error", NOT_SCORED, *Configuration._fields, "instance", "chain", "draw"])
_DECIDED_WITH_SCORES = _DECIDED | {"status", "quality"}
_UNPARSED = frozenset([*REPLY_FIELDS, "outcomes"])
_parse_cached = lru_cache(maxsize=4096)(parse_cell)


def raw_draws(table: DrawTable) -> Iterator[tuple[str, Draw]]:
    """Yields the draws of `load_replies`, each after its place, as `generate` would store them."""
    for place, fields, _, error, _, _, _ in _rows(table, _DECIDED - {NOT_SCORED}):
        was_scored = fields.pop(NOT_SCORED, None) or "outcomes" in fields
        if error:
            fields |= {"output": "", "trace": COUNTED_AS_EMPTY}
        elif not (was_scored or VERDICT_FIELDS.isdisjoint(fields)):
            taken = min(VERDICT_FIELDS & fields.keys())
            raise InputError(
                f"{place}: Scoring writes the field '{taken}'. Rename yours, or add "
                f"ignore=[{taken}]."
            )
        draw = Draw.from_json(fields, place)
        draw.output = draw.output or ""
        if not (draw.generator and "inspect_ai" in draw.generator):
            _treat_as_generated(draw)
        yield place, draw


def scored_draws(table: DrawTable) -> Iterator[tuple[str, ScoredDraw]]:
    """Yields the draws of `load`, each after its place, with the outcomes that count."""
    columns = table.outcomes.select("row", "unit", "outcome", "weight")
    outcomes = columns.sort("row", maintain_order=True).iter_rows(buffer_size=_ROWS_AT_ONCE)
    no_more = (-1, "", "", 0.0)
    next_row, unit, outcome, weight = next(outcomes, no_more)
    for place, fields, row, _, status, quality, is_exact in _rows(table, _DECIDED_WITH_SCORES):
        counted: dict[str, float] = {}
        units: dict[str, dict[str, float]] = {}
        while next_row == row:
            weights = counted if unit == OUTCOMES else units.setdefault(unit, {})
            if outcome is not None:
                weights[outcome] = weight
            next_row, unit, outcome, weight = next(outcomes, no_more)
        fields["outcomes"] = _shaped(counted, fields.get("outcomes") if is_exact else None)
        if units or "units" in fields:
            stated = (is_exact and fields.get("units")) or {}
            fields["units"] = {name: _shaped(units[name], stated.get(name)) for name in units}
        fields["status"], fields["quality"] = status, quality
        yield place, ScoredDraw.from_json(fields, place)


def _shaped(weights: dict[str, float], stated: Any) -> object:
    """Keeps a scorer's own list or map if it says the same, so that rescoring finds it equal."""
    if type(stated) in (list, dict) and (
        list(stated) == list(weights)
        # The table spells half of a surrogate pair as its escape.
        or set(json.loads(as_json(list(stated)))) == weights.keys()
    ):
        return stated
    return list(weights) if {1.0}.issuperset(weights.values()) else weights


def _treat_as_generated(draw: Draw) -> None:
    # vLLM's own `stop_reason` is the token that ended a reply, so its `finish_reason` comes first.
    if reason := draw.extra.pop("finish_reason", None) or draw.stop_reason:
        word = reason.lower().removeprefix("finishreason.")  # as Google's SDK prints it
        draw.stop_reason = _STOP_REASONS.get(word, word)
    was_stopped = draw.stop_reason in (*CUT_OFF_REASONS, "content_filter")
    if draw.thinking and was_stopped and not any(map(draw.extra.get, _REASONING_FIELDS)):
        draw.output = mark_cut_off_thinking(draw.output or "")


Row = tuple[str, Fields, int | None, str | None, str | None, float | None, bool]
"""A place, fields under our names, `row`, `error`, `status`, `quality` and `Source.is_exact`."""


def _rows(table: DrawTable, decided: frozenset[str]) -> Iterator[Row]:
    """Yields each draw of a table in its order. The fields in `decided` come from the table."""
    labels = [
        configuration._asdict() | {"excluded_instances": sorted(provenance.excluded) or None}
        for configuration, provenance in zip(table.configurations, table.provenance, strict=True)
    ]
    objects = enumerate(
        chain.from_iterable(
            zip(source.objects(), repeat(_Translator(source, table.names, decided)))
            for source in table.sources
        )
    )
    columns = table.draws.select("row", *KEY, "error", "status", "quality")
    for row, index, instance, chain_number, draw, error, status, quality in columns.iter_rows(
        buffer_size=_ROWS_AT_ONCE
    ):
        if row is None:
            key = DrawKey(table.configurations[index], instance, chain_number, draw)
            place, is_exact, provenance = f"the missing {key}", False, table.provenance[index]
            fields: Fields = {
                "settings_fingerprint": provenance.settings_fingerprint,
                "settings": provenance.settings,
            }
        else:
            # The rows in between are excluded, or have joined an earlier row.
            for number, ((place, theirs), translator) in objects:
                if number == row:
                    fields, is_exact = translator.fields(theirs, place), translator.is_exact
                    break
            else:
                raise InputError(
                    f"{table.sources[-1].name}: The file changed while it was being read. Run the "
                    "command again once nothing writes to it."
                )
        fields.update(labels[index])
        fields["instance"], fields["chain"], fields["draw"] = instance, chain_number, draw
        yield place, fields, row, error, status, quality, is_exact


class _Translator:
    """Gives a source's fields our names and types, and leaves out those that are dealt with."""

    def __init__(self, source: Source, names: ColumnNames, decided: frozenset[str]) -> None:
        self._source, self._names, self._decided = source, names, decided
        self.is_exact = source.is_exact
        self._is_text = isinstance(source, Csv)
        # Most rows have the same fields, so what becomes of each is worked out once.
        self._plan = lru_cache(maxsize=256)(self._make_plan)

    def fields(self, theirs: Fields, place: str) -> Fields:
        if self._source.is_release:
            return theirs
        copied, parsed = self._plan(tuple(theirs))
        fields = {ours: theirs[name] for name, ours in copied}
        for name, ours in parsed:
            value = theirs[name]
            try:
                if value is not None and type(value) is not dict and type(value) is not list:
                    value = _parse_cached(ours, str(value).strip())
            except ValueError as error:
                raise InputError(f"{place}: {bad_cell(ours, value, error)}") from error
            if value is not None:
                fields[ours] = value
        for name in ("output", "answer"):
            if type(fields.get(name)) in _NUMBERS:
                fields[name] = json.dumps(fields[name])
        if self._is_text and fields.get("trace"):
            with suppress(ValueError):  # a task of the user's own may have text as its trace
                fields["trace"] = parse_nested(fields["trace"])
        return fields

    def _make_plan(self, names: tuple[str, ...]) -> tuple[Pairs, Pairs]:
        pairs = [(n, ours) for n in names for ours in self._ours(n) if ours not in self._decided]
        parsed = [pair for pair in pairs if pair[1] in _RECORDED and pair[1] not in _UNPARSED]
        return [pair for pair in pairs if pair not in parsed], parsed

    def _ours(self, name: str) -> list[str]:
        """A field of the user's own keeps its name, unless that is one of ours."""
        if parts := [each for each in self._names.ours(name) if each in _RECORDED]:
            return parts
        has_become_outcomes = "status" in self._decided and not self.is_exact
        is_taken = has_become_outcomes and plain_name(name) in ("outcome", "weight")
        return [] if is_taken or plain_name(name) in _RECORDED else [name]
