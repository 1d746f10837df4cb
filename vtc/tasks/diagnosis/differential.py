"""Takes the list of diagnoses out of a reply. docs/diagnosis.md states the rule."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vtc.tasks.diagnosis.labels import Role, role_of_label, role_of_title
from vtc.tasks.diagnosis.outline import (
    BOLD_LEVEL,
    COLON_LEVEL,
    SENTENCE_LEVEL,
    Entry,
    Kind,
    Style,
    read_outline,
)
from vtc.thinking import final_reply

MAX_DIAGNOSES = 7
_MAX_NESTED_GROUPS = 3
_WORDS_OF_A_NAME = 12
_WORDS_OF_AN_EXPLANATION = 5

# A separator inside brackets does not count, so those are matched and passed over.
_SEPARATOR = re.compile(
    r"\([^()]*\)|(?P<found>:+(?:\s|$)|\s[-\u2013]\s|\s?\u2014|(?<=\w{4})\.\s(?=[A-Z]))"
)
_SENTENCE = re.compile(r"(?:I|You|We|It|This|These|The|Here|Please|Sorry|Sure)\b|.*[?!:]$")
_PARTS = (Role.TIER, Role.CATEGORY)
_GROUPS = (Role.DIFFERENTIAL, *_PARTS)


class _Item(NamedTuple):
    entry: Entry
    body: list[Entry]  # what stands under it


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
    if entry.style.kind is Kind.TEXT and _starts_with_name(entry.text) and not _is_title(entry):
        return entry._replace(style=Style(Kind.BULLET, entry.style.indent))
    return entry


def _differential(entries: list[Entry], depth: int) -> list[str]:
    """Chooses one list, and joins to it the tiers that are written in the same style."""
    if not (lists := [each for each in _lists(entries, depth) if each.names]):
        return []
    chosen = max(lists, key=_preference)
    names: list[str] = []
    for each in lists:
        if each is chosen or (each.role in _PARTS and each.style == chosen.style):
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
        items = _items(entries, position, role)
        if items and role is not Role.ASIDE:
            is_other = role is Role.UNKNOWN and bool(title and _is_name(title))
            yield _List(role, is_other, entry.style, _names(items, depth))
        if not items and _is_title(entry):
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


def _is_title(entry: Entry) -> bool:
    if entry.style.kind is not Kind.TEXT:
        return entry.style.kind is Kind.HEADING
    return entry.text.endswith(":") or role_of_title(entry.text) is Role.DIFFERENTIAL


def _items(entries: list[Entry], start: int, role: Role) -> list[_Item]:
    """Returns the items of the list that starts here, or none if this is a title or text."""
    first = entries[start]
    if first.style.kind is Kind.TEXT or (first.style.kind is Kind.HEADING and not _is_name(first)):
        return []
    items: list[_Item] = []
    while (following := _next_item(entries, start)) is not None:
        items.append(_Item(entries[start], entries[start + 1 : following]))
        start = following
    seen = {entry.style for item in items for entry in item.body}
    end = start + 1
    while end < len(entries) and _belongs_to_last(entries[end], entries[start], seen):
        end += 1
    items.append(_Item(entries[start], entries[start + 1 : end]))
    return items if first.style.kind is not Kind.HEADING or _are_names(items, role) else []


def _next_item(entries: list[Entry], position: int) -> int | None:
    """Returns the position of the next item of the same list."""
    item = entries[position]
    if item.number is not None:
        return _next_number(entries, position, item.number)
    for later, entry in enumerate(entries[position + 1 :], position + 1):
        if entry.style == item.style and (item.style.kind is not Kind.HEADING or _is_name(entry)):
            return later
        if _ends_list(entry, item):
            break
    return None


def _next_number(entries: list[Entry], position: int, number: int) -> int | None:
    """Follows the count across whatever stands between two items, other numbered lists too."""
    style = entries[position].style
    inner: dict[Style, int] = {}  # how the lists in between would go on
    has_title = False
    for later, entry in enumerate(entries[position + 1 :], position + 1):
        if entry.number is None:
            has_title = has_title or (entry.style.indent <= style.indent and _is_title(entry))
            continue
        # Markdown lets every item be numbered 1.
        repeats = entry.style == style and (
            later == position + 1 or (number == 1 and not has_title)
        )
        if inner.get(entry.style) == entry.number or (entry.number == 1 and not repeats):
            inner[entry.style] = entry.number + 1
        elif entry.style == style or (
            entry.number == number + 1 and entry.style.indent <= style.indent
        ):
            return later
    return None


def _ends_list(entry: Entry, item: Entry) -> bool:
    """Tells whether an entry ends the unnumbered list that an item is in."""
    if entry.style.indent > item.style.indent:
        return False
    if item.style.kind is not Kind.HEADING:
        return entry.style.kind is not Kind.TEXT or _is_title(entry)
    if entry.style.level == item.style.level:
        return role_of_title(entry.text) is not Role.ASIDE
    return 0 < entry.style.level < item.style.level


def _belongs_to_last(entry: Entry, last: Entry, seen: set[Style]) -> bool:
    """No item follows the last to show where it ends, so it is taken to look like the others."""
    if last.style.level and entry.style.level:
        is_new_group = entry.style not in seen and role_of_title(entry.text) in _GROUPS
        return entry.style.level > last.style.level and not is_new_group
    if last.style.level or entry.style.indent > last.style.indent:
        return True
    if entry.style.kind is Kind.HEADING and role_of_title(entry.text) in _PARTS:
        return False
    return entry.style in seen or (entry.style.kind is Kind.BULLET and last.number is not None)


def _is_name(heading: Entry) -> bool:
    """Tells whether a heading could be a diagnosis."""
    text = heading.text.rstrip(":")
    is_label = role_of_label(text) is not Role.UNKNOWN or role_of_title(text) is Role.DIFFERENTIAL
    return not is_label and _starts_with_name(text)


def _starts_with_name(text: str) -> bool:
    name = _split(text)[0]
    return len(name.split()) <= _WORDS_OF_A_NAME and not _SENTENCE.match(name)


def _are_names(headings: list[_Item], role: Role) -> bool:
    """Tells headings that are diagnoses from headings that stand over a list of them."""
    if all(role_of_title(item.entry.text) in (Role.CATEGORY, Role.ASIDE) for item in headings):
        return False
    numbers = {next((each.number for each in item.body if each.number), None) for item in headings}
    is_marked = headings[0].entry.style.level < COLON_LEVEL
    if len(headings) == 1:
        return is_marked and role in _PARTS and numbers == {None}
    return numbers == {None} or (is_marked and numbers == {1})


def _names(items: list[_Item], depth: int) -> list[str]:
    """Returns each item's diagnosis. An item that is a label gives way to what it labels."""
    # A number may stand on a line of its own.
    items = [
        each if each.entry.text or not each.body else _Item(each.body[0], []) for each in items
    ]
    roles = [role_of_label(_split(item.entry.text)[0]) for item in items]
    # In "1. The toe, 2. Differential, 3. Plan" the items are the sections of a report.
    are_sections = Role.DIFFERENTIAL in roles and Role.ASIDE in roles
    are_groups = len(items) > 1 and Role.UNKNOWN not in roles
    names: list[str] = []
    for (entry, body), role in zip(items, roles, strict=True):
        rest = _split(entry.text)[1]
        # Beside diagnoses, "Idiopathic" is one too.
        if role is Role.UNKNOWN or (role is Role.CATEGORY and not (are_groups and body)):
            names += [] if are_sections else [_name(entry.text, entry.bold)]
        elif role in _GROUPS and rest and _starts_with_name(rest):
            names.append(_name(rest, ""))
        elif role in _GROUPS and body and depth < _MAX_NESTED_GROUPS:
            names += _differential(body, depth + 1)
        elif role in _GROUPS and not body and entry.number and not entry.text.endswith(":"):
            names.append(_name(entry.text, entry.bold))  # it labels nothing
    return [name for name in names if any(map(str.isalpha, name))]


def _split(text: str) -> tuple[str, str]:
    """Returns what stands before and after the first colon, dash or full stop."""
    found = next((each for each in _SEPARATOR.finditer(text) if each["found"]), None)
    return (text[: found.start()], text[found.end() :].strip()) if found else (text, "")


def _name(text: str, bold: str) -> str:
    """Drops an explanation. A short tail, as in "Malignancy: lymphoma", is not one."""
    name, rest = _split(text)
    is_set_apart = name.strip() == bold.rstrip(":")
    if is_set_apart or len(rest.split()) >= _WORDS_OF_AN_EXPLANATION:
        text = name
    if bold and len(re.sub(r"\(.*", "", text[len(bold) :]).split()) >= _WORDS_OF_AN_EXPLANATION:
        text = bold
    return text.strip(" \t:.,")
