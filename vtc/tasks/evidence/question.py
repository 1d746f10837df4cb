"""An evidence instance's `data`."""

from pydantic import BaseModel


class Question(BaseModel):
    question: str
    corpus: str  # the fingerprint of its domain's documents
    aspects: dict[str, float]  # their weights, which sum to 1
    gold: dict[str, list[str]]  # the aspects of each gold document
