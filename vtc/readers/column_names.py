"""Decides which of a source's columns stands for which of ours."""

from collections.abc import Iterable
from functools import cached_property

from vtc.errors import InputError
from vtc.records.draws import FIELD_TYPES, NOT_SCORED, REPLY_FIELDS
from vtc.settings.options import ReadOptions

VALIDITY = ("valid", "passed", "pass", "correct", "success")
OURS = frozenset(
    [*FIELD_TYPES, *VALIDITY, "outcome", "weight", "error", "finish_reason", NOT_SCORED]
)
# Ollama's and Google's names, without which a cut-off reply would pass for a whole one.
_SYNONYMS = dict.fromkeys(("done_reason", "finishreason"), "finish_reason") | {
    "stopreason": "stop_reason"
}


def plain_name(name: str) -> str:
    """Spells " Output Tokens" as `output_tokens`."""
    plain = "_".join(name.lower().split())
    return _SYNONYMS.get(plain, plain)


class ColumnNames:
    """The user's `columns.NAME=` and `ignore=` settings."""

    def __init__(self, options: ReadOptions) -> None:
        self.chosen = {ours: plain_name(n) for ours, n in options.get("columns", {}).items()}
        self.ignored = {plain_name(name) for name in options.get("ignore", ())}
        if unknown := sorted(self.chosen.keys() - OURS):
            raise InputError(
                f"There is no setting 'columns.{unknown[0]}'. vtc's columns are "
                f"{', '.join(sorted(OURS))}."
            )

    @cached_property
    def _read(self) -> set[str]:
        return {*OURS.difference(REPLY_FIELDS), *self.chosen.values()}

    def is_read(self, name: str) -> bool:
        """Tells whether a number can depend on the whole text of a column."""
        return plain_name(name) in self._read

    def theirs(self, ours: str) -> str:
        return self.chosen.get(ours, ours)

    def ours(self, name: str) -> list[str]:
        """Lists what a column stands for, which is nothing if it is one of the user's own."""
        plain = plain_name(name)
        if chosen := [ours for ours, theirs in self.chosen.items() if theirs == plain]:
            return chosen
        # A column that the user chose replaces all that could have played its part.
        rivals = next((g for g in (VALIDITY, ("outcome", "outcomes")) if plain in g), [plain])
        is_free = plain not in self.ignored and self.chosen.keys().isdisjoint(rivals)
        return [plain] if plain in OURS and is_free else []

    def unread(self, names: Iterable[str]) -> list[str]:
        """Lists the columns that stand for none of ours, unless the user said to ignore them."""
        return [n for n in names if not self.ours(n) and plain_name(n) not in self.ignored]
