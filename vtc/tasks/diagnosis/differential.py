"""Takes the list of diagnoses out of a reply. docs/diagnosis.md states the rule."""

import re
from dataclasses import dataclass, field

from vtc.thinking import final_reply

MAX_DIAGNOSES = 7
_WORDS_OF_A_NAME = 12
_WORDS_OF_AN_EXPLANATION = 5

_BULLET = re.compile(r"^(\s*+)[*•](?=\s)")
_EMPHASIS = re.compile(r"[*`]|\b_++|(?<!_)_++\b|^#+ *")
_NUMBERED = re.compile(r"(\s*+)\(?\d{1,2}(?:[.):](?!\d)| -)(.*)")
_BULLETED = re.compile(r"(\s*+)- (.*)")
_SEPARATOR = re.compile(r":\s|\s[-\u2013\u2014]\s")
_ANNOUNCES = re.compile(r"differential|diagnos", re.IGNORECASE)


@dataclass
class _List:
    heading: str
    items: list[str] = field(default_factory=list)


def diagnoses(reply: str) -> list[str]:
    """The first seven, without what explains them."""
    lines = (final_reply(reply) or "").splitlines()
    plain = (_EMPHASIS.sub("", _BULLET.sub(r"\1-", line)) for line in lines)
    lines = [line for line in plain if line.strip()]
    if lists := _lists(lines, _NUMBERED) or _lists(lines, _BULLETED):
        # Findings may be listed before it, and next steps after it.
        items = next((each for each in lists if _ANNOUNCES.search(each.heading)), lists[0]).items
    else:
        items = [line for line in lines if not line.rstrip().endswith(":")]
        if len(items) < 2 or any(len(line.split()) > _WORDS_OF_A_NAME for line in items):
            return []
    names = (_without_explanation(item).strip(" \t:.") for item in items)
    return [name for name in names if any(map(str.isalnum, name))][:MAX_DIAGNOSES]


def _lists(lines: list[str], marker: re.Pattern[str]) -> list[_List]:
    matches = list(map(marker.fullmatch, lines))
    # Items under an item explain it. Numbers may be aligned to the right.
    margin = min((len(match[1]) for match in matches if match), default=0) + 1
    lists: list[_List] = []
    heading = None
    for line, match in zip(lines, matches, strict=True):
        if match and len(match[1]) <= margin:
            counts_on = marker is _NUMBERED and not re.match(r"\W*1\D", line)
            if not lists or (heading is not None and not counts_on):
                lists.append(_List(heading or ""))
            lists[-1].items.append(match[2])
            heading = None
        elif not line[0].isspace():
            heading = line
    return lists


def _without_explanation(item: str) -> str:
    """A short tail, as in "Malignancy: lymphoma", is part of the diagnosis."""
    name, *rest = _SEPARATOR.split(item, maxsplit=1)
    return name if rest and len(rest[0].split()) >= _WORDS_OF_AN_EXPLANATION else item
