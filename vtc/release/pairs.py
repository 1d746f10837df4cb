"""Reads a release's raw draws beside their scores, one pair at a time."""

from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path

from vtc.records import manifest as layout
from vtc.records.draws import CONFIGURATION_FIELDS, Draw, ScoredDraw
from vtc.records.files import read_draws
from vtc.release.results import DRAW_FINGERPRINT
from vtc.utils.jsonl import read_objects

Pair = tuple[Draw | None, ScoredDraw | None, object]
"""A raw draw, its score, and the fingerprint of the reply that the score was given for."""

_key = attrgetter(*CONFIGURATION_FIELDS, "instance", "chain", "draw")


def read_pairs(folder: Path) -> Iterator[Pair]:
    """Yields every draw and every score once. Both files are in the order of their keys.

    A draw that is out of order finds no score, which `verify` reports.
    """
    path = folder / layout.DRAWS
    draws = (draw for _, draw in (read_draws(path) if path.exists() else ()))
    draw = next(draws, None)
    for place, fields in read_objects(folder / layout.SCORES):
        scored_reply = fields.pop(DRAW_FINGERPRINT, None)
        score = ScoredDraw.from_json(fields, place)
        while draw is not None and not (is_same := _key(draw) == _key(score)):
            if draw.key.stored_order() > score.key.stored_order():
                break
            yield draw, None, None
            draw = next(draws, None)
        if draw is not None and is_same:
            yield draw, score, scored_reply
            draw = next(draws, None)
        else:
            yield None, score, scored_reply
    yield from ((each, None, None) for each in chain([draw], draws) if each is not None)
