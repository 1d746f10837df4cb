"""Defines an attempt's two tools. Their docstrings are what the model reads."""

from dataclasses import dataclass, field

from vtc.tasks.evidence.corpus import Corpus, Passage
from vtc.tasks.interface import ToolMisuse

MAX_QUERIES = 3
MAX_SELECTED = 5


def are_queries(queries: list[str]) -> bool:
    """Tells whether a search has one to three queries, none of them empty."""
    return 1 <= len(queries) <= MAX_QUERIES and all(query.strip() for query in queries)


def is_selection(chosen: list[str]) -> bool:
    """Tells whether a selection has one to five different passages."""
    return 1 <= len(set(chosen)) == len(chosen) <= MAX_SELECTED


@dataclass
class Attempt:
    """Gives a model its tools, and records what it searched for and selected."""

    corpus: Corpus
    queries: list[str] = field(default_factory=list)
    pool: dict[str, Passage] = field(default_factory=dict)  # by label
    labels: list[str] = field(default_factory=list)

    def search(self, queries: list[str]) -> str:
        """Search the collection.

        Args:
            queries: One to three keyword queries.
        """
        if not are_queries(queries):
            raise ToolMisuse("Give one to three queries, none of them empty.")
        self.queries = queries
        self.pool = {f"P{n}": each for n, each in enumerate(self.corpus.pool(queries), 1)}
        return "\n\n".join(
            f"[{label}] (query {each.query}, rank {each.rank})\n{each.text}"
            for label, each in self.pool.items()
        )

    def select(self, labels: list[str]) -> str:
        """Select passages as your evidence.

        Args:
            labels: One to five different labels, such as P2.
        """
        labels = [label.strip("[] ").upper() for label in labels]
        if not (is_selection(labels) and self.pool.keys() >= set(labels)):
            raise ToolMisuse("Give one to five different labels of the passages shown.")
        self.labels = labels
        return "Selected."

    @property
    def selected(self) -> list[Passage]:
        return [self.pool[label] for label in self.labels]

    def trace(self) -> dict[str, list[str]]:
        return {"queries": self.queries, "selected": [each.document for each in self.selected]}
