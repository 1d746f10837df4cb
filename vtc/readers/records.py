"""Gives the whole records behind a table, for the commands that need the replies too.

The table holds no replies, so that its size does not grow with theirs. The rows were kept on disk,
and each now gets the configuration, number and outcomes that the table decided on.
"""

import json
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain, compress
from typing import Any

import numpy as np

from vtc.errors import InputError
from vtc.readers.cells import as_nested, bad_cell, parse_cell, reply_of
from vtc.readers.column_names import RECORDED, ColumnNames, plain_name
from vtc.readers.source import Fields, Source
from vtc.readers.table import DrawTable
from vtc.records import draws
from vtc.records.draws import NOT_SCORED, OUTCOMES, VERDICT_FIELDS, Draw, ScoredDraw
from vtc.thinking import mark_cut_off_thinking
from vtc.utils.jsonl import PlacedObjects

_ROWS_AT_ONCE = 2000
_parse_cached = lru_cache(maxsize=4096)(parse_cell)
# Other providers' words for the stop reasons that generated draws have.
_STOP_REASONS = {
    "max_output_tokens": "max_tokens",
    "model_context_window_exceeded": "model_length",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "refusal": "content_filter",
    "safety": "content_filter",
}
_REASONING_FIELDS = (draws.THOUGHT_APART, "reasoning", "reasoning_content")
# The table has settled these fields, so they are not taken from a source's rows.
_DECIDED = {*draws.CONFIGURATION_FIELDS, "version", "instance", "chain", "draw", "error"}


def raw_draws(table: DrawTable) -> Iterator[tuple[str, Draw]]:
    """Yields the draws of `load_replies`, each after its place, as `generate` would store them."""
    for place, fields, settled in _records(table, _DECIDED):
        was_scored = fields.pop(NOT_SCORED, None) or "outcomes" in fields
        if settled["error"]:
            fields |= {"output": "", "trace": draws.COUNTED_AS_EMPTY}
        elif not (was_scored or VERDICT_FIELDS.isdisjoint(fields)):
            taken = min(VERDICT_FIELDS & fields.keys())
            advice = f"Rename yours, or add ignore=[{taken}]."
            raise InputError(f"{place}: Scoring writes the field '{taken}'. {advice}")
        draw = Draw.from_json(fields, place)
        if not (draw.generator and "inspect_ai" in draw.generator):
            _treat_as_generated(draw)
        yield place, draw


def scored_draws(table: DrawTable) -> Iterator[tuple[str, ScoredDraw]]:
    """Yields the draws of `load`, each after its place, with the outcomes that count."""
    columns = table.outcomes.select("row", "unit", "outcome", "weight")
    outcomes = columns.sort("row", maintain_order=True).iter_rows(buffer_size=_ROWS_AT_ONCE)
    no_more = (-1, "", "", 0.0)
    next_row, unit, outcome, weight = next(outcomes, no_more)
    decided = {*_DECIDED, "status", "quality", "outcome", "weight", NOT_SCORED}
    for place, fields, settled in _records(table, decided):
        units: dict[str, dict[str, float]] = {OUTCOMES: {}}
        while next_row == settled["row"]:
            units.setdefault(unit, {}).update({} if outcome is None else {outcome: weight})
            next_row, unit, outcome, weight = next(outcomes, no_more)
        # A scorer's verdict keeps its own spelling, so that rescoring finds it equal.
        if "scorer" not in fields.get("toolchain", ()) or settled["error"]:
            shaped = {n: list(w) if {1.0}.issuperset(w.values()) else w for n, w in units.items()}
            fields["outcomes"], fields["units"] = shaped.pop(OUTCOMES), shaped
        fields["status"], fields["quality"] = settled["status"], settled["quality"]
        yield place, ScoredDraw.from_json(fields, place)


def _treat_as_generated(draw: Draw) -> None:
    """Gives an imported draw the stop reason and the mark of cut-off thinking that ours have."""
    # vLLM's own `stop_reason` is the token that ended a reply, so its `finish_reason` comes first.
    if reason := draw.extra.pop("finish_reason", None) or draw.stop_reason:
        word = reason.lower().removeprefix("finishreason.")  # as Google's SDK prints it
        draw.stop_reason = _STOP_REASONS.get(word, word)
    was_stopped = draw.stop_reason in (*draws.CUT_OFF_REASONS, "content_filter")
    apart = (v for name, v in draw.extra.items() if name.rpartition(".")[2] in _REASONING_FIELDS)
    if draw.thinking and was_stopped and not any(apart):
        draw.output = mark_cut_off_thinking(draw.output or "")


def _records(table: DrawTable, decided: set[str]) -> Iterator[tuple[str, Fields, Fields]]:
    """Yields each draw's place, its fields but for those in `decided`, and its row in the table."""
    labels = [
        configuration.as_fields()
        | {"excluded_instances": sorted(provenance.excluded) or None}
        | ({"pilot_of": provenance.pilot_of} if "limit" in table.options else {})
        for configuration, provenance in zip(table.configurations, table.provenance, strict=True)
    ]
    every = chain.from_iterable(_translated(each, table, decided) for each in table.sources)
    # The other rows are excluded, or have joined an earlier row.
    kept = compress(every, np.bincount(table.draws["row"].drop_nulls()))
    for settled in table.draws.iter_rows(named=True, buffer_size=_ROWS_AT_ONCE):
        if settled["row"] is None:
            fingerprint, settings, *_ = table.provenance[settled["configuration"]]
            place = f"the missing {table.key(settled)}"
            fields = {"settings_fingerprint": fingerprint, "settings": settings}
        else:
            place, fields = next(kept)
        fields |= labels[settled["configuration"]]
        fields.update(instance=settled["instance"], chain=settled["chain"], draw=settled["draw"])
        yield place, fields, settled


def _translated(source: Source, table: DrawTable, decided: set[str]) -> PlacedObjects:
    """Yields a source's rows with their fields under our names and types."""
    names = ColumnNames(source, table.options)

    def ours(name: str) -> Collection[str]:
        """Returns our names for a field. A user's own keeps its name, unless that is ours too."""
        if found := RECORDED.intersection(names.ours(name)):
            return found - decided
        has_become_outcomes = plain_name(name) in decided.intersection(names.ours(name))
        return [] if has_become_outcomes or plain_name(name) in RECORDED else [name]

    @lru_cache  # most rows have the same fields
    def renamings(*theirs: str) -> list[tuple[str, str]]:
        return [(name, each) for name in theirs for each in ours(name)]

    assert table.kept
    for place, row in source.kept_objects(table.kept):
        fields = {}
        for name, each in renamings(*row):
            try:
                typed = _typed(each, row[name], source) if each in RECORDED else row[name]
            except ValueError as error:
                cause = bad_cell(name, row[name], error, each in names.chosen)
                raise InputError(f"{place}: {cause}") from error
            if typed is not None or each not in RECORDED:
                fields[each] = typed
        yield place, fields


def _typed(name: str, value: Any, source: Source) -> Any:
    """Returns the value of one of our fields. Raises `ValueError` with the cause."""
    is_chat = name == "output" and (source.is_csv or type(value) is not str)
    if is_chat and isinstance(value := reply_of(value), list | dict):
        raise ValueError(
            "a reply must be text, or a chat with an assistant's message. Give its path with "
            "columns.output=, where [] makes a draw of each element of a list"
        )
    if name in ("finish_reason", "stop_reason") and isinstance(as_nested(value), list | dict):
        raise ValueError(f"it must be one word. Give the path of that word with columns.{name}=")
    if name in ("output", "answer"):
        return value if value is None or type(value) is str else json.dumps(value)
    if name in ("trace", "outcomes"):
        return as_nested(value) if source.is_csv else value
    if value is None or type(value) in (dict, list):
        return value
    return _parse_cached(name, str(value).strip(), source.is_own)
