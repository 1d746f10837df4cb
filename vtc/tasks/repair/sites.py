"""Maps a patch's changes to the sites that it modifies, as the paper's appendix C.3 does."""

import re
from collections.abc import Iterable, Iterator

from vtc.tasks.repair.functions import Function, is_source, named_functions
from vtc.tasks.repair.git import LINK, Hunk
from vtc.tasks.repair.patches import Change

MODULE = "<module>"
NO_PRODUCT_CODE = "(no product code)"

_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|testdata)/"
    r"|(?:^|/)(?:tests?|conftest|test[_-][^/]*|[^/]*[._-](?:test|spec))\.\w+$",
    re.IGNORECASE,
)


def outcome_keys(changes: Iterable[Change]) -> tuple[str, str]:
    """Returns the paper's key, and the same without new files and tests."""
    everything: set[str] = set()
    product: set[str] = set()
    for change in changes:
        sites = _sites(change)
        everything |= sites
        if change.original and not _TEST_PATH.search(change.path):
            product |= sites
    return " + ".join(sorted(everything)), " + ".join(sorted(product)) or NO_PRODUCT_CODE


def _sites(change: Change) -> set[str]:
    path, original, hunks = change
    functions = None
    if original and original.mode != LINK and hunks and is_source(path):
        functions = named_functions(path, original.content)
    if functions is None:
        return {path if path.strip() else repr(path)}
    return {f"{path}::{name}" for hunk in hunks for name in _names(hunk, functions)}


def _names(hunk: Hunk, functions: list[Function]) -> Iterator[str]:
    start, count, lines = hunk
    if count:
        # The lines that replace removed ones stand in their place.
        near = [f for f in functions if f.first < start + count and start <= f.last]
        yield from (_innermost(near, line, line) for line in range(start, start + count))
    elif _only_decorators(lines) and any(f.first == start + 1 for f in functions):
        yield _innermost(functions, start + 1, start + 1)  # a new decorator
    else:
        yield _innermost(functions, start, start + 1)


def _only_decorators(added: bytes) -> bool:
    """Tells decorators from a new decorated function, which has other lines at its margin."""
    margin = re.match(rb"\+([ \t]*)@", added)
    return bool(margin and not re.search(rb"^\+" + margin[1] + rb"[^\s@)\]}#/]", added, re.M))


def _innermost(functions: list[Function], first: int, last: int) -> str:
    around = [each for each in reversed(functions) if each.first <= first and last <= each.last]
    return min(around, key=lambda each: each.last - each.first).name if around else MODULE
