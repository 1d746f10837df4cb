"""Has a model code written diagnoses as concepts. The tools' docstrings are what it reads."""

from dataclasses import dataclass, field
from typing import Any

from vtc.tasks.diagnosis.concepts import Concepts
from vtc.tasks.diagnosis.names import Code, Differential, tidy_cui
from vtc.tasks.interface import Chat, ToolMisuse

MAX_MESSAGES = 60
_SYNONYMS_SHOWN = 20
_DEFINITION_CHARACTERS = 1500


@dataclass
class Coding:
    """Gives a model the tools for coding one list of diagnoses, and records their use."""

    concepts: Concepts
    differential: Differential
    searches: list[str] = field(default_factory=list)
    codes: list[Code] = field(default_factory=list)
    finished: bool = False
    _accepted: list[bool] = field(default_factory=list)  # for each submission in the latest reply

    async def run(self, chat: Chat, term: str | None = None) -> None:
        """Asks for the codes of `term`, or else of the list that the model gave in this chat."""
        await chat.work(
            "coding",
            {"term": term},
            [self.search_concepts, self.show_concept, self.submit_codes],
            done=self._end_turn,
            reminder="go_on",
            max_messages=MAX_MESSAGES,
        )

    def _end_turn(self) -> bool:
        """Tells whether the latest reply has submitted, with none of its names refused."""
        self.finished = bool(self._accepted) and all(self._accepted)
        self._accepted.clear()
        return self.finished

    def search_concepts(self, query: str) -> str:
        """Find the ten concepts whose names best match a query.

        Args:
            query: The name of a diagnosis, or words of it.
        """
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
        # The other entries are kept, so that one wrong name cannot cost the whole attempt.
        self.codes += codes
        absent = [repr(code.name) for code in codes if not self.differential.mentions(code.name)]
        self._accepted.append(not absent)
        if absent:
            raise ToolMisuse(
                f"These names do not occur in the list: {', '.join(absent)}. Any other "
                "entries were kept. Submit these again in the words of the list, or submit no "
                "entries to finish without them."
            )
        return "Submitted."

    def trace(self) -> dict[str, Any]:
        return {"searches": self.searches, "codes": [code.model_dump() for code in self.codes]}
