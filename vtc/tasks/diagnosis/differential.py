"""Takes the list of diagnoses out of a reply.

The diagnoses are the items at the top level of one list, and what stands under an item explains it.
Lists under tiers or categories, such as "Most likely" and "Less likely", are joined in their order.
In a table they are in the column named for the diagnosis, or else in the first after the ranks,
likelihoods and categories. Failing any list, two or more short lines are taken.

A list under a title such as "Findings" or "Next steps" never counts. The others rank by title:

1. It replaces an earlier answer, as "Final answer" does.
2. It only names the answer, as "Differential diagnosis" does.
3. It speaks of diagnoses, or the reply's first list has no title.
4. It is any other sentence.
5. It is any other heading.

The prompt asks for a numbered list, so such a list rises by one rank and wins a tie. Then a table
or JSON wins, and then the first. A list of sentences comes last, unless its title has rank 1 or 2.
A shorter list that repeats a name from the one before is a summary, and counts only with rank 1.
The words of an item are not looked up, so advice under "Also consider" is taken for diagnoses.

A name loses its explanation. That is five or more words after a colon, a dash or a full stop,
whatever such a mark sets apart from a bold name, or eight or more words in closing brackets.
Only the first 100,000 characters and 1,000 lines outside thinking are read.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vtc.tasks.diagnosis.items import Item, could_be_diagnosis, is_title, read_items
from vtc.tasks.diagnosis.labels import (
    GROUPS,
    PARTS,
    Claim,
    Role,
    claim_of_title,
    is_discussion,
    is_label,
    is_lower_tier,
    names_diagnoses,
    role_of_label,
    role_of_title,
)
from vtc.tasks.diagnosis.names import (
    is_statement,
    split_item,
    split_names,
    starts_with_name,
    without_explanation,
)
from vtc.tasks.diagnosis.outline import BOLD_LEVEL, SENTENCE_LEVEL, Entry, Kind, Style, read_outline
from vtc.thinking import final_reply

MAX_DIAGNOSES = 7
_MAX_NESTED_GROUPS = 3
_DIAGNOSIS_IS = re.compile(r"((?:likely|leading) diagnosis) is(?= )(?! not | \w+ to )")
_WORTH_OF_NUMBERS = Claim.NAMED - Claim.LIKELY


class _List(NamedTuple):
    role: Role  # that of its title
    title: str
    claim: Claim
    style: Style
    names: list[str]


def diagnoses(reply: str) -> list[str]:
    """Returns the first seven diagnoses of a reply, without what explains them."""
    entries = _with_bare_favourite(read_outline(final_reply(reply) or ""))
    return (_differential(entries, 0) or _unmarked(entries))[:MAX_DIAGNOSES]


def _with_bare_favourite(entries: list[Entry]) -> list[Entry]:
    """Makes a bullet of a name that stands alone between "Most likely" and a list of others."""
    marked = list(entries)
    for position in range(1, len(entries) - 2):
        title, entry, following, item = entries[position - 1 : position + 3]
        is_alone = following.style.kind is Kind.HEADING and item.style.kind is not Kind.TEXT
        is_named = entry.bold or not entry.text.endswith(".")
        if is_alone and is_named and is_title(title) and role_of_label(title.text) is Role.TIER:
            marked[position] = _as_bullet(entry)
    return marked


def _unmarked(entries: list[Entry]) -> list[str]:
    """Reads short lines as a list, if there are several."""
    names = _differential([_as_bullet(entry) for entry in entries], 0)
    return names if len(names) > 1 else []


def _as_bullet(entry: Entry) -> Entry:
    if entry.style.kind is Kind.TEXT and starts_with_name(entry.text) and not is_title(entry):
        return entry._replace(style=Style(Kind.BULLET, entry.style.indent))
    return entry


def _differential(entries: list[Entry], depth: int) -> list[str]:
    """Joins each list's tiers to it, and chooses one of the results."""
    answers: list[_List] = []
    for found in _lists(entries, depth):
        if not found.names:
            continue
        known = {name.casefold() for name in answers[-1].names} if answers else set()
        new = [name for name in found.names if name.casefold() not in known]
        if answers and _carries_on(found, answers[-1]):
            first = answers[-1]
            answers[-1] = first._replace(
                names=(first.names + new)[:MAX_DIAGNOSES], claim=max(first.claim, found.claim)
            )
        elif found.claim is Claim.FINAL or new == found.names or len(found.names) >= len(known):
            answers.append(found)  # otherwise it only picks from the list before it
    return max(answers, key=_preference).names if answers else []


def _carries_on(found: _List, before: _List) -> bool:
    """Tells whether a list is a further part of the one before it."""
    if found.claim is Claim.FINAL or _is_prose(found) or _is_prose(before):
        return False
    if found.role not in PARTS:
        is_the_rest = before.names[0].casefold() not in map(str.casefold, found.names)
        may_answer = found.role is Role.DIFFERENTIAL or found.style.kind is Kind.NUMBERED
        return _is_favourite(before) and may_answer and is_the_rest
    if before.role is Role.CATEGORY and found.claim is Claim.NAMED:
        return False
    is_lower = found.role is Role.TIER and is_lower_tier(found.title)
    if found.style == before.style:
        return is_lower or before.role in GROUPS
    return (is_lower or is_lower_tier(before.title)) and names_diagnoses(found.title)


def _is_favourite(found: _List) -> bool:
    """Tells whether a list is like "Most likely: gout", which is only a part of an answer."""
    return found.role is Role.TIER and len(found.names) == 1


def _is_prose(found: _List) -> bool:
    """Tells whether most items are sentences, under a title that does not vouch for them."""
    return found.claim < Claim.NAMED and 2 * sum(map(is_statement, found.names)) > len(found.names)


def _preference(found: _List) -> tuple[bool, int, bool, bool]:
    # The prompt asks for a numbered list, so numbers make up for one step of a title's claim.
    is_numbered = found.style.kind is Kind.NUMBERED
    claim = Claim.WEAK if _is_favourite(found) else found.claim
    is_record = found.style.kind is Kind.RECORD
    return not _is_prose(found), claim + _WORTH_OF_NUMBERS * is_numbered, is_numbered, is_record


def _lists(entries: list[Entry], depth: int) -> Iterator[_List]:
    """Yields the outermost lists, but not those under a title such as "Findings"."""
    titles: dict[int, str] = {}  # those in force that have a role, the outermost first
    title, position, is_first = None, 0, True
    while position < len(entries):
        entry, ruling = entries[position], next(reversed(titles.values()), "")
        role = role_of_title(ruling)
        items = read_items(entries, position, role)
        # "Reasoning" may end in the answer, and so may a section whose own content is over.
        may_answer = entry.number is not None and (is_discussion(ruling) or not title)
        if items and (role is not Role.ASIDE or may_answer):
            # A lone item that ends in a colon may only lead into the real list.
            leads_in = len(items) == 1 and entry.text.endswith(":")
            claim = Claim.WEAK if leads_in else _claim(title, ruling, is_first=is_first)
            yield _List(role, ruling, claim, entry.style, _names(items, depth))
        line = None if items else _list_in_a_line(entry)
        if line:
            yield line
        if not (items or line) and is_title(entry):
            level = entry.style.level or SENTENCE_LEVEL
            titles = {outer: each for outer, each in titles.items() if outer < level}
            titles |= {} if role_of_title(entry.text) is Role.UNKNOWN else {level: entry.text}
            title = entry
        elif items or line or role is Role.ASIDE:
            # A title is about what directly follows it. A heading sets its whole section aside.
            titles = {
                n: each
                for n, each in titles.items()
                if n < BOLD_LEVEL and role_of_title(each) is Role.ASIDE
            }
            title = None
        is_first = is_first and not items and not is_discussion(entry.text)
        position += sum(1 + len(item.body) for item in items) or 1


def _claim(title: Entry | None, ruling: str, *, is_first: bool) -> Claim:
    """Weighs a list by the title just above it, and by the nearest title that has a role."""
    if role_of_title(ruling) is Role.ASIDE:
        return Claim.WEAK
    if title is None:
        return Claim.LIKELY if is_first else Claim.NONE
    if title.text == ruling:
        return claim_of_title(ruling)
    if is_discussion(title.text):
        return Claim.WEAK
    return Claim.LIKELY if ruling else Claim.WEAK if could_be_diagnosis(title) else Claim.NONE


def _list_in_a_line(entry: Entry) -> _List | None:
    """Reads a line such as "Most likely diagnosis: gout"."""
    label, rest = split_item(_DIAGNOSIS_IS.sub(r"\1:", entry.text, count=1))
    role = role_of_label(label)
    names = split_names(without_explanation(rest, ""))
    if role is Role.TIER and is_lower_tier(label):
        is_list = True
    elif role is Role.TIER and "diagnoses" not in label.lower():
        is_list, names = True, names[:1]  # after a single diagnosis, a comma starts a remark
    else:  # "Differential: a man with fever" is a title
        is_list = role in GROUPS and len(names) > 1 and entry.style.kind is Kind.TEXT
    if is_list and names_diagnoses(label) and all(map(_is_name, names)):
        return _List(role, label, Claim.WEAK, Style(Kind.TEXT), names)
    return None


def _is_name(text: str) -> bool:
    return starts_with_name(text) and not is_statement(text) and not is_label(text)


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
