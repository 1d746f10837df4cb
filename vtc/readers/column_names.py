"""Decides which of a source's columns stands for which of ours."""

import re
from functools import cache

from vtc.errors import InputError
from vtc.readers.source import Source
from vtc.records.draws import FIELD_TYPES, NOT_SCORED, Variant
from vtc.records.labels import RESULT_COLUMNS
from vtc.settings.options import LoadOptions

VALIDITY = ("valid", "passed", "pass", "correct", "success")
VERDICTS = frozenset(["outcome", "outcomes", NOT_SCORED, *VALIDITY])  # any of which judges a row
RECORDED = frozenset([*FIELD_TYPES, "error", "finish_reason", NOT_SCORED])
OURS = RECORDED | {*VALIDITY, "outcome", "weight"}
LABEL = "label "  # starts our name for the column of a label, so that it meets no other
GROUP = "group of instances"  # our name for the column that by= names
# Ollama's and Google's names, without which a cut-off reply would pass for a whole one.
_SYNONYMS = dict.fromkeys(("done_reason", "finishreason"), "finish_reason") | {
    "stopreason": "stop_reason"
}


def plain_name(name: str) -> str:
    """Spells " Output Tokens" as `output_tokens`."""
    return "_".join(name.lower().split())


def own_name(path: str) -> str:
    """Returns what follows the last list in a path, since an element's fields are its row's."""
    return path.rpartition("[].")[2]


def first_step(path: str) -> str:
    """Returns the column that a path starts from."""
    return re.split(r"[.\[]", plain_name(path))[0]


def chosen_paths(options: LoadOptions) -> dict[str, str]:
    """Returns the path that the user gives for each of our columns, and for each label."""
    paths = dict(options.get("columns", {}))
    usual = Variant._fields[:-1]  # every configuration has these labels anyway
    named = {LABEL + n: n for n in options.get("labels", ()) if plain_name(n) not in usual}
    if group := options.get("by"):
        if group in named.values():
            raise InputError(f"{group!r} cannot be in both labels= and by=. Choose one of them.")
        named[GROUP] = group
    for name in RESULT_COLUMNS.intersection(named.values()):
        raise InputError(
            f"Results have a column {name!r} of their own. To read yours under another name, add "
            f"columns.my_{name}={name}, and give my_{name} in labels= or by=."
        )
    named = {ours: paths.pop(name, name) for ours, name in named.items()}
    if unknown := sorted(paths.keys() - OURS):
        raise InputError(
            f"There is no setting 'columns.{unknown[0]}'. vtc's columns are "
            f"{', '.join(sorted(OURS))}, and those that you name in labels= or by=."
        )
    return paths | named


class ColumnNames:
    """Applies the settings to one source's column names."""

    def __init__(self, source: Source, options: LoadOptions) -> None:
        self.chosen = source.paths | chosen_paths(options)
        self.paths = {ours: plain_name(path) for ours, path in self.chosen.items()}
        self._ignored = tuple(_as_prefix(plain_name(name)) for name in options.get("ignore", ()))
        self._is_own, self._outer = source.is_own, set(map(plain_name, source.first_row))
        self.ours = cache(self._ours)

    def is_unread(self, name: str) -> bool:
        """Tells whether a column that vtc does not use has to be checked."""
        return not (self._is_own or "*." in self._ignored or self._is_ignored(name))

    def leads_to(self, name: str, step: str) -> bool:
        """Tells whether a chosen path goes on from a column with a step, which is "." or "[]"."""
        return any(path.startswith(plain_name(name) + step) for path in self.paths.values())

    def _ours(self, name: str) -> list[str]:
        """Lists what a column stands for, which is nothing if it is one of the user's own."""
        plain = plain_name(name)
        # An element's field does not take the place of the row's own field of that name.
        spellings = {plain} if own_name(plain) in self._outer else {plain, own_name(plain)}
        if chosen := [ours for ours, path in self.paths.items() if path in spellings]:
            # A field of our own records stays what it is, even if it is a label or a verdict too.
            return list({*chosen, name}) if self._is_own and name in RECORDED else chosen
        # In our own records, any other spelling is a field that the user has added.
        usual = name if self._is_own else _SYNONYMS.get(own_name(plain), own_name(plain))
        if usual not in (RECORDED if self._is_own else OURS) or self._is_ignored(name):
            return []
        # A column that the user chose replaces all that could have played its part.
        rivals = next((g for g in (VALIDITY, ("outcome", "outcomes")) if usual in g), [usual])
        return [usual] if self.paths.keys().isdisjoint(rivals) else []

    def _is_ignored(self, name: str) -> bool:
        """Tells whether `ignore=` names a column, or an object or a list that it lies in."""
        paths = (plain := plain_name(name), own_name(plain))
        return any(_as_prefix(path).startswith(self._ignored) for path in paths)


def _as_prefix(path: str) -> str:
    return path.replace("[]", "") + "."
