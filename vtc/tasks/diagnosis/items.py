"""Groups the entries of an outline into the items of a list."""

from typing import NamedTuple

from vtc.tasks.diagnosis.labels import GROUPS, PARTS, Role, role_of_label, role_of_title
from vtc.tasks.diagnosis.names import starts_with_name
from vtc.tasks.diagnosis.outline import COLON_LEVEL, Entry, Kind, Style


class Item(NamedTuple):
    entry: Entry
    body: list[Entry]  # what stands under it


def is_title(entry: Entry) -> bool:
    """Tells whether an entry is a heading, or a sentence that leads into a list."""
    if entry.style.kind is not Kind.TEXT:
        return entry.style.kind is Kind.HEADING
    return entry.text.endswith(":") or role_of_title(entry.text) is Role.DIFFERENTIAL


def read_items(entries: list[Entry], start: int, role: Role) -> list[Item]:
    """Returns the items of the list that starts here, or none if this is a title or text."""
    first = entries[start]
    if first.style.kind is Kind.TEXT or (
        first.style.kind is Kind.HEADING and not could_be_diagnosis(first)
    ):
        return []
    items: list[Item] = []
    while (following := _next_item(entries, start)) is not None:
        items.append(Item(entries[start], entries[start + 1 : following]))
        start = following
    seen = {entry.style for item in items for entry in item.body}
    end = start + 1
    while end < len(entries) and _belongs_to_last(entries[end], entries[start], seen):
        end += 1
    items.append(Item(entries[start], entries[start + 1 : end]))
    return items if first.style.kind is not Kind.HEADING or _are_names(items, role) else []


def _next_item(entries: list[Entry], position: int) -> int | None:
    """Returns the position of the next item of the same list."""
    item = entries[position]
    if item.number is not None:
        return _next_number(entries, position, item.number)
    for later, entry in enumerate(entries[position + 1 :], position + 1):
        if entry.style == item.style and (
            item.style.kind is not Kind.HEADING or could_be_diagnosis(entry)
        ):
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
            has_title = has_title or (entry.style.indent <= style.indent and is_title(entry))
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
        return entry.style.kind is not Kind.TEXT or is_title(entry)
    if entry.style.level == item.style.level:
        return role_of_title(entry.text) is not Role.ASIDE
    return 0 < entry.style.level < item.style.level


def _belongs_to_last(entry: Entry, last: Entry, seen: set[Style]) -> bool:
    """No item follows the last to show where it ends, so it is taken to look like the others."""
    if last.style.level and entry.style.level:
        is_new_group = entry.style not in seen and role_of_title(entry.text) in GROUPS
        return entry.style.level > last.style.level and not is_new_group
    if last.style.level or entry.style.indent > last.style.indent:
        return True
    if entry.style.kind is Kind.HEADING and role_of_title(entry.text) in PARTS:
        return False
    return entry.style in seen or (entry.style.kind is Kind.BULLET and last.number is not None)


def could_be_diagnosis(heading: Entry) -> bool:
    """Tells whether a heading could be a diagnosis."""
    text = heading.text.rstrip(":")
    is_label = role_of_label(text) is not Role.UNKNOWN or role_of_title(text) is Role.DIFFERENTIAL
    return not is_label and starts_with_name(text)


def _are_names(headings: list[Item], role: Role) -> bool:
    """Tells headings that are diagnoses from headings that stand over a list of them."""
    if all(role_of_title(item.entry.text) in (Role.CATEGORY, Role.ASIDE) for item in headings):
        return False
    numbers = {next((each.number for each in item.body if each.number), None) for item in headings}
    is_marked = headings[0].entry.style.level < COLON_LEVEL
    if len(headings) == 1:
        return is_marked and role in PARTS and numbers == {None}
    return numbers == {None} or (is_marked and numbers == {1})
