"""Reads the whole records behind a table, for the commands that need the replies too.

The table holds no replies, so that its size does not grow with theirs. Each source is read again,
and each of its rows gets the labels, number and outcomes that the table decided on.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from vtc.errors import InputError
from vtc.readers.cells import bad_cell, parse_cell, parse_nested
from vtc.readers.column_names import plain_name
from vtc.readers.csv_rows import Csv
from vtc.readers.json_rows import as_json
from vtc.readers.source import Source
from vtc.readers.table import DrawTable
from vtc.records.draws import (
    COUNTED_AS_EMPTY,
    CUT_OFF_REASONS,
    FIELD_TYPES,
    OUTCOMES,
    REPLY_FIELDS,
    THOUGHT_APART,
    VERDICT_FIELDS,
    Configuration,
    Draw,
    ScoredDraw,
)
from vtc.thinking import mark_cut_off_thinking

Fields = dict[str, Any]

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
_RECORDED = frozenset([*FIELD_TYPES, "error", "finish_reason"])
_DECIDED = frozenset(["error", *Configuration._fields, "instance", "chain", "draw"])  # by the table
_PARSED = _RECORDED - _DECIDED - {*REPLY_FIELDS, "outcomes"}
_parse_cached = lru_cache(maxsize=4096)(parse_cell)


def raw_draws(table: DrawTable) -> Iterator[tuple[str, Draw]]:
    """Yields the draws of `load_replies`, each after its place, as `generate` would store them."""
    for place, fields, decided, _ in _rows(table):
        if decided["error"]:
            fields |= {"output": "", "trace": COUNTED_AS_EMPTY}
        elif "outcomes" not in fields and (taken := VERDICT_FIELDS & fields.keys()):
            raise InputError(
                f"{place}: scoring writes the field '{min(taken)}'; "
                f"rename yours, or add ignore=[{min(taken)}]"
            )
        draw = Draw.from_json(fields, place)
        draw.output = draw.output or ""
        if not (draw.generator and "inspect_ai" in draw.generator):
            _treat_as_generated(draw)
        yield place, draw


def scored_draws(table: DrawTable) -> Iterator[tuple[str, ScoredDraw]]:
    """Yields the draws of `load`, each after its place, with the outcomes that count."""
    outcomes = (
        table.outcomes.select("row", "unit", "outcome", "weight")
        .sort("row", maintain_order=True)
        .iter_rows()
    )
    waiting = next(outcomes, None)
    for place, fields, decided, source in _rows(table):
        units: dict[str, dict[str, float]] = {OUTCOMES: {}}
        while waiting and waiting[0] == decided["row"]:
            _, unit, outcome, weight = waiting
            units.setdefault(unit, {}).update({} if outcome is None else {outcome: weight})
            waiting = next(outcomes, None)
        stated = (
            (fields.get("units") or {}) | {OUTCOMES: fields.get("outcomes")}
            if source and source.is_exact
            else {}
        )
        if not stated:  # these have become its outcomes
            fields = {n: v for n, v in fields.items() if plain_name(n) not in ("outcome", "weight")}
        shaped = {unit: _shaped(weights, stated.get(unit)) for unit, weights in units.items()}
        fields |= {"outcomes": shaped.pop(OUTCOMES), "units": shaped}
        fields |= {"status": decided["status"], "quality": decided["quality"]}
        yield place, ScoredDraw.from_json(fields, place)


def _shaped(weights: dict[str, float], stated: object) -> object:
    """Keeps a scorer's own list or map if it says the same, so that rescoring finds it equal."""
    if isinstance(stated, dict | list):
        same = stated if isinstance(stated, dict) else dict.fromkeys(map(str, stated), 1.0)
        if json.loads(as_json(same)).keys() == weights.keys() and all(
            isinstance(n, str) for n in stated
        ):
            return stated
    return list(weights) if all(weight == 1 for weight in weights.values()) else weights


def _treat_as_generated(draw: Draw) -> None:
    # vLLM's own `stop_reason` is the token that ended a reply, so its `finish_reason` comes first.
    if reason := draw.extra.pop("finish_reason", None) or draw.stop_reason:
        word = reason.lower().removeprefix("finishreason.")  # as Google's SDK prints it
        draw.stop_reason = _STOP_REASONS.get(word, word)
    was_stopped = draw.stop_reason in (*CUT_OFF_REASONS, "content_filter")
    if draw.thinking and was_stopped and not any(map(draw.extra.get, _REASONING_FIELDS)):
        draw.output = mark_cut_off_thinking(draw.output or "")


def _rows(table: DrawTable) -> Iterator[tuple[str, Fields, Fields, Source | None]]:
    """Yields each draw's place, its fields under our names, its row of the table and its source."""

    @cache
    def ours(name: str) -> list[str]:
        """A field of the user's own keeps its name, unless that is one of ours."""
        parts = [each for each in table.names.ours(name) if each in _RECORDED]
        return parts or ([] if plain_name(name) in _RECORDED else [name])

    labels = [configuration._asdict() for configuration in table.configurations]

    def key(decided: Fields) -> Fields:
        return labels[decided["configuration"]] | {
            name: decided[name] for name in ("instance", "chain", "draw")
        }

    draws = table.draws.iter_rows(named=True)
    decided = next(draws, None)
    for source, first in zip(table.sources, table.first_rows, strict=True):
        for row, (place, theirs) in enumerate(source.objects(), first):
            if decided and decided["row"] == row:  # otherwise it has joined an earlier row
                fields = theirs
                if not source.is_release:
                    fields = {new: value for name, value in theirs.items() for new in ours(name)}
                    fields = _parsed(fields, place, is_text=isinstance(source, Csv))
                yield place, fields | key(decided), decided, source
                decided = next(draws, None)
    while decided:
        if decided["row"] is not None:
            raise InputError(f"{table.sources[-1].name}: it changed while it was being read")
        provenance = table.provenance[decided["configuration"]]
        fields = {
            "settings_fingerprint": provenance.settings_fingerprint,
            "settings": provenance.settings,
        }
        yield f"the missing {table.key(decided)}", fields | key(decided), decided, None
        decided = next(draws, None)


def _parsed(fields: Fields, place: str, *, is_text: bool) -> Fields:
    """Gives our fields their types, and leaves out those that are empty or have been dealt with."""
    for name in _PARSED.intersection(fields):
        value = fields.pop(name)
        try:
            if value is not None and not isinstance(value, dict | list):
                value = _parse_cached(name, str(value).strip())
        except ValueError as error:
            raise InputError(f"{place}: {bad_cell(name, value, error)}") from error
        if value is not None:
            fields[name] = value
    for name in ("output", "answer"):
        if isinstance(fields.get(name), int | float):
            fields[name] = json.dumps(fields[name])
    if is_text and fields.get("trace"):
        with suppress(ValueError):  # a task of the user's own may have text as its trace
            fields["trace"] = parse_nested(fields["trace"])
    for name in _DECIDED.intersection(fields):
        del fields[name]
    return fields
