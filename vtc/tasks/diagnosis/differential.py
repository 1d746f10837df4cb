"""Takes the list of diagnoses out of a reply. docs/diagnosis.md states the rule."""

from collections.abc import Iterator
from typing import NamedTuple

from vtc.tasks.diagnosis.items import Item, could_be_diagnosis, is_title, read_items
from vtc.tasks.diagnosis.labels import GROUPS, PARTS, Role, role_of_label, role_of_title
from vtc.tasks.diagnosis.names import split_item, starts_with_name, without_explanation
from vtc.tasks.diagnosis.outline import BOLD_LEVEL, SENTENCE_LEVEL, Entry, Kind, Style, read_outline
from vtc.thinking import final_reply

MAX_DIAGNOSES = 7
_MAX_NESTED_GROUPS = 3


class _List(NamedTuple):
    role: Role  # that of its title
    has_other_title: bool  # such as "Timeline", which says nothing of diagnoses
    style: Style
    names: list[str]


def diagnoses(reply: str) -> list[str]:
    """Returns the first seven diagnoses of a reply, without what explains them."""
    entries = read_outline(final_reply(reply) or "")
    return (_differential(entries, 0) or _unmarked(entries))[:MAX_DIAGNOSES]


def _unmarked(entries: list[Entry]) -> list[str]:
    """Reads short lines as a list, if there are several."""
    names = _differential([_as_bullet(entry) for entry in entries], 0)
    return names if len(names) > 1 else []


def _as_bullet(entry: Entry) -> Entry:
    if entry.style.kind is Kind.TEXT and starts_with_name(entry.text) and not is_title(entry):
        return entry._replace(style=Style(Kind.BULLET, entry.style.indent))
    return entry


def _differential(entries: list[Entry], depth: int) -> list[str]:
    """Chooses one list, and joins to it the tiers that are written in the same style."""
    if not (lists := [each for each in _lists(entries, depth) if each.names]):
        return []
    chosen = max(lists, key=_preference)
    names: list[str] = []
    for each in lists:
        if each is chosen or (each.role in PARTS and each.style == chosen.style):
            # A tier may repeat a diagnosis, to sum up.
            known = {name.casefold() for name in names}
            names += [name for name in each.names if name.casefold() not in known]
        if len(names) >= MAX_DIAGNOSES:
            break
    return names


def _preference(found: _List) -> tuple[bool, bool, bool]:
    is_ranked = found.style.kind in (Kind.NUMBERED, Kind.RECORD)
    return found.role is Role.DIFFERENTIAL, is_ranked, not found.has_other_title


def _lists(entries: list[Entry], depth: int) -> Iterator[_List]:
    """Yields the outermost lists, but not those under a title such as "Findings"."""
    titles: dict[int, Role] = {}  # those in force that have a role, the outermost first
    title, position = None, 0
    while position < len(entries):
        entry, role = entries[position], next(reversed(titles.values()), Role.UNKNOWN)
        items = read_items(entries, position, role)
        if items and role is not Role.ASIDE:
            is_other = role is Role.UNKNOWN and bool(title and could_be_diagnosis(title))
            yield _List(role, is_other, entry.style, _names(items, depth))
        if not items and is_title(entry):
            level, own = entry.style.level or SENTENCE_LEVEL, role_of_title(entry.text)
            titles = {outer: each for outer, each in titles.items() if outer < level}
            titles |= {} if own is Role.UNKNOWN else {level: own}
            title = entry
        elif items or role is Role.ASIDE:
            # A title is about what directly follows it. A heading sets its whole section aside.
            titles = {
                n: each for n, each in titles.items() if n < BOLD_LEVEL and each is Role.ASIDE
            }
            title = None
        position += sum(1 + len(item.body) for item in items) or 1


def _names(items: list[Item], depth: int) -> list[str]:
    """Returns each item's diagnosis. An item that is a label gives way to what it labels."""
    # A number may stand on a line of its own.
    items = [each if each.entry.text or not each.body else Item(each.body[0], []) for each in items]
    roles = [role_of_label(split_item(item.entry.text)[0]) for item in items]
    # In "1. The toe, 2. Differential, 3. Plan" the items are the sections of a report.
    are_sections = Role.DIFFERENTIAL in roles and Role.ASIDE in roles
    are_groups = len(items) > 1 and Role.UNKNOWN not in roles
    names: list[str] = []
    for (entry, body), role in zip(items, roles, strict=True):
        rest = split_item(entry.text)[1]
        # Beside diagnoses, "Idiopathic" is one too.
        if role is Role.UNKNOWN or (role is Role.CATEGORY and not (are_groups and body)):
            names += [] if are_sections else [without_explanation(entry.text, entry.bold)]
        elif role in GROUPS and rest and starts_with_name(rest):
            names.append(without_explanation(rest, ""))
        elif role in GROUPS and body and depth < _MAX_NESTED_GROUPS:
            names += _differential(body, depth + 1)
        elif role in GROUPS and not body and entry.number and not entry.text.endswith(":"):
            names.append(without_explanation(entry.text, entry.bold))  # it labels nothing
    return [name for name in names if any(map(str.isalpha, name))]
