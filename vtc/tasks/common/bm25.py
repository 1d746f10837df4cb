"""Searches with BM25 as the paper sets it up, with a ranking that is the same on every machine.

The index is bm25s's own, in its files and to the bit. It is filled here, because bm25s takes more
time and over twice the memory, and numbers the words in the order of their hashes.
"""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

K1, B = 0.9, 0.4


class Analyzer(NamedTuple):
    """Says how a text is split into the words that are indexed and searched for."""

    word: re.Pattern[str]
    stems: bool  # which also drops English stop words

    def words(self, text: str) -> list[str]:
        return self.word.findall(text.lower())

    def stemmer(self) -> Callable[[str], str | None]:
        """Returns a function from a word to its stem, or to None for a stop word.

        Threads must not share it.
        """
        if not self.stems:
            return str
        from bm25s.stopwords import STOPWORDS_EN
        from Stemmer import Stemmer

        # "a" may name a vitamin, and Porter leaves nothing of "s".
        stop_words, porter = set(STOPWORDS_EN) - {"a"}, Stemmer("porter", 0)
        return lambda word: None if word in stop_words else porter.stemWord(word) or word


PASSAGES = Analyzer(re.compile(r"\w\w+"), stems=True)
# Every word counts: "with" tells two diagnoses apart, and one letter two vitamins.
NAMES = Analyzer(re.compile(r"\w+"), stems=False)
STEMMED_NAMES = Analyzer(NAMES.word, stems=True)


def write_index(texts: Iterable[str], analyzer: Analyzer, folder: Path) -> None:
    """Indexes some texts, which searches then name by their positions."""
    import bm25s

    stem_of, sizes = cache(analyzer.stemmer()), array("i")
    # For each stem, the position of the text in which each of its occurrences stands.
    occurrences: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
    for position, text in enumerate(texts):
        stems = list(filter(None, map(stem_of, analyzer.words(text))))
        sizes.append(len(stems))
        for stem in stems:
            occurrences[stem].append(position)
    index = bm25s.BM25(k1=K1, b=B, method="lucene")
    index.scores = _score_matrix(occurrences.values(), np.asarray(sizes, np.float64))
    index.vocab_dict = {stem: number for number, stem in enumerate(occurrences)}
    index.nonoccurrence_array = None
    index.save(folder, show_progress=False)


def _score_matrix(stems: Iterable["array[int]"], lengths: NDArray[np.float64]) -> dict[str, object]:
    """Returns each stem's score in each text that has it, as a matrix in compressed columns."""
    scores, documents, starts, average = array("f"), array("i"), [0], lengths.mean()
    for occurrences in stems:
        found, counts = np.unique(occurrences, return_counts=True)
        # NumPy's logarithm depends on the processor's vector instructions.
        idf = np.float32(math.log(1 + (len(lengths) - len(found) + 0.5) / (len(found) + 0.5)))
        saturation = K1 * (1 - B + B * lengths[found] / average) + counts
        scores.frombytes((idf * (counts / saturation)).astype(np.float32).tobytes())
        documents.frombytes(found.tobytes())
        starts.append(len(documents))
    return {"data": scores, "indices": documents, "indptr": starts, "num_docs": len(lengths)}


class Index:
    """Searches a memory-mapped index, and is safe to use from several threads."""

    def __init__(self, folder: Path, analyzer: Analyzer) -> None:
        import bm25s

        self._index = bm25s.BM25.load(folder, mmap=True)
        self._analyzer = analyzer

    def scores(self, query: str) -> NDArray[np.float32]:
        """Returns each document's score, or nothing if the query has no known word."""
        stems = self._index.get_tokens_ids(
            map(self._analyzer.stemmer(), self._analyzer.words(query))
        )
        return np.asarray(self._index.get_scores_from_ids(stems) if stems else [], np.float32)

    def ranked(self, query: str) -> Iterator[int]:
        """Yields the positions of all matching documents, by falling score and then by position."""
        scores = self.scores(query)
        matches = np.flatnonzero(scores > 0)
        scores = scores[matches]
        wanted = 64
        while len(matches):
            # Ties at the cut all come along, so that the partition's own order cannot matter.
            rank = max(len(scores) - wanted, 0)
            best = scores >= np.partition(scores, rank)[rank]
            yield from matches[best][np.argsort(-scores[best], kind="stable")].tolist()
            matches, scores, wanted = matches[~best], scores[~best], wanted * 8
