"""Has a model code written diagnoses as concepts. The tools' docstrings are what it reads."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from vtc.tasks.interface import Chat, ToolMisuse

if TYPE_CHECKING:
    from vtc.tasks.diagnosis.concepts import Concepts

MAX_MESSAGES = 60
_SYNONYMS_SHOWN = 20
_DEFINITION_CHARACTERS = 1500


class Code(BaseModel):
    diagnosis: int = Field(description="The diagnosis's number in the list.")
    cuis: list[str] = Field(description="Its concept identifiers.")


def tidy_cui(cui: str) -> str:
    return cui.strip().upper()


@dataclass
class Coding:
    concepts: "Concepts"
    terms: list[str]
    searches: list[str] = field(default_factory=list)
    codes: list[Code] | None = None

    async def run(self, chat: Chat) -> None:
        await chat.work(
            "coding",
            {"terms": self.terms},
            [self.search_concepts, self.show_concept, self.submit_codes],
            done=lambda: self.codes is not None,
            reminder="go_on",
            max_messages=MAX_MESSAGES,
        )

    def search_concepts(self, query: str) -> str:
        """Find the ten concepts whose names best match a query.

        Args:
            query: The name of a diagnosis, or words of it.
        """
        if self.codes is None:
            self.searches.append(query)
        lines = [
            f"{cui}: {concept.names[0]}" + "".join(f" ({kind})" for kind in concept.types)
            for cui in self.concepts.search(query)
            if (concept := self.concepts.concept(cui))
        ]
        return "\n".join(lines) or "No concept matches."

    def show_concept(self, cui: str) -> str:
        """Show a concept's synonyms, semantic types and definition.

        Args:
            cui: Its identifier.
        """
        if not (concept := self.concepts.concept(tidy_cui(cui))):
            raise ToolMisuse("There is no such concept.")
        lines = {
            "Name": concept.names[0],
            "Synonyms": "; ".join(concept.names[1 : _SYNONYMS_SHOWN + 1]),
            "Types": "; ".join(concept.types),
            "Definition": "".join(concept.definitions[:1])[:_DEFINITION_CHARACTERS],
        }
        return "\n".join(f"{name}: {text}" for name, text in lines.items() if text)

    def submit_codes(self, codes: list[Code]) -> str:
        """Submit the concepts of all diagnoses. This ends the task.

        Args:
            codes: One entry for each diagnosis.
        """
        if not all(1 <= code.diagnosis <= len(self.terms) for code in codes):
            raise ToolMisuse(f"The diagnoses have the numbers 1 to {len(self.terms)}.")
        self.codes = [*(self.codes or []), *codes]  # one reply may hold several calls
        return "Submitted."

    def trace(self) -> dict[str, Any]:
        return {"searches": self.searches, "codes": [c.model_dump() for c in self.codes or []]}
