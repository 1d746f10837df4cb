"""Compares the names of diagnoses, and chooses the submitted codes that count."""

import re
import unicodedata
from collections.abc import Iterable

from pydantic import BaseModel, Field

MAX_DIAGNOSES = 7
_WORD = re.compile(r"[^\W_]+")


class Code(BaseModel):
    name: str = Field(description="The diagnosis, in the same words as in the list.")
    cuis: list[str] = Field(description="Its concept identifiers.")


def normalise(text: str) -> str:
    """Returns a text without case, punctuation and extra space."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def tidy_cui(cui: str) -> str:
    """Returns a concept's identifier as vocabularies spell it."""
    return cui.strip().upper()


class Differential:
    """Holds the text in which a model listed its diagnoses, in any layout."""

    def __init__(self, text: str) -> None:
        self._words = normalise(text)

    @property
    def is_empty(self) -> bool:
        return not self._words

    def mentions(self, name: str) -> bool:
        """Tells whether a name occurs as whole words, so that "MI" is not found in "anemia"."""
        normal = normalise(name)
        return bool(normal) and f" {normal} " in f" {self._words} "

    def counted(self, codes: Iterable[Code]) -> list[Code]:
        """Returns the first seven diagnoses that occur. Entries with the same name are joined."""
        kept: dict[str, Code] = {}
        for code in codes:
            normal = normalise(code.name)
            if normal not in kept and len(kept) < MAX_DIAGNOSES and self.mentions(code.name):
                kept[normal] = Code(name=" ".join(code.name.split()), cuis=[])
            if normal in kept:
                kept[normal].cuis += code.cuis
        return list(kept.values())
