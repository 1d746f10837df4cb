"""Indexing and search on generated corpora of the real size, and SelfBLEU beside NLTK.

The words are random letters with Zipf's frequencies.
"""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import bm25s
import numpy as np
import polars
import Stemmer
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from benchmarks.measure import Figure, Inputs, run
from vtc.tasks.diagnosis.concepts import Concepts
from vtc.tasks.evidence import selfbleu
from vtc.tasks.evidence.corpus import Corpus

DOCUMENTS, WORDS_PER_DOCUMENT = 526_319, 109  # 400 million characters
NAMES, WORDS_PER_NAME, NAMES_PER_CONCEPT = 10_000_000, 5, 3
VOCABULARY = 1_000_000
RANDOM = np.random.default_rng(0)
WORDS = RANDOM.integers(97, 123, (VOCABULARY, 6), np.uint8).view("S6").ravel().astype(str).tolist()


def texts(count: int, length: int) -> Iterator[str]:
    for done in range(0, count, 10_000):
        ranks = VOCABULARY ** RANDOM.random((min(10_000, count - done), length))
        yield from (" ".join([WORDS[n] for n in row]) for row in ranks.astype(int).tolist())


def seconds(jobs: Sequence[Callable[[str], object]], inputs: Sequence[str]) -> list[float]:
    """The jobs take turns, so that a change in load falls on all of them alike."""
    totals = [0.0] * len(jobs)
    for turn, each in enumerate(inputs):
        for index in range(len(jobs))[:: 1 if turn % 2 else -1]:
            start = time.process_time()
            jobs[index](each)
            totals[index] += (time.process_time() - start) / len(inputs)
    return totals


def index(task: str, folder: Path, what: str) -> tuple[Path, Figure]:
    source = ("edition=big", f"source={folder}")
    cost = run("-m", "vtc", "prepare", task, *source, VTC_DATA=str(folder / "data"))
    what = f"Gigabytes to index {what} ({cost.seconds:.0f} s)"
    built = next(folder.glob(f"data/tasks/{task}/indices/*"))
    return built, Figure(task, what, cost.peak_bytes / 1e9, most=4)


def compare_search(
    task: str, ours: Callable[[str], object], folder: Path, k: int, length: int
) -> Figure:
    raw, stemmer = bm25s.BM25.load(folder, mmap=True), Stemmer.Stemmer("porter")

    def theirs(query: str) -> object:
        words = bm25s.tokenize(query, stemmer=stemmer, return_ids=False, show_progress=False)
        return raw.retrieve(words, k=k, show_progress=False)

    mine, bare = seconds([ours, theirs], list(texts(60, length)))
    what = f"A search of {length} words ({mine * 1e3:.0f} ms), to a raw bm25s query"
    return Figure(task, what, mine / bare, most=1.5)


def evidence(folder: Path) -> Iterator[Figure]:
    content = polars.Series(texts(DOCUMENTS, WORDS_PER_DOCUMENT))
    tables = {
        "documents": {"id": list(map(str, range(DOCUMENTS))), "content": content},
        "examples": {"id": [0], "query": ["q"], "gold_ids": [["0"]]},
        "aspects": {"id": ["one-0-a1"], "weight": [1], "supporting_docs": [["0"]]},
    }
    for table, columns in tables.items():
        (folder / table).mkdir()
        polars.DataFrame(columns).write_parquet(folder / table / "one.parquet")
    built, memory = index("evidence", folder, f"{DOCUMENTS:,} documents")
    yield memory
    corpus = Corpus(built)
    for words in (8, 100):
        yield compare_search("evidence", lambda query: corpus.pool([query]), built, 15, words)


def diagnosis(folder: Path) -> Iterator[Figure]:
    with (folder / "MRCONSO.RRF").open("w") as file:
        for number, name in enumerate(texts(NAMES, WORDS_PER_NAME)):
            file.write(
                f"C{number // NAMES_PER_CONCEPT:07}|ENG|P|L|PF|S|Y|A||||X|PT|1|{name}|0|N||\n"
            )
    with (folder / "MRSTY.RRF").open("w") as file:
        file.writelines(f"C{n:07}|T047|B|Disease|A||\n" for n in range(NAMES // NAMES_PER_CONCEPT))
    (folder / "MRDEF.RRF").touch()
    (folder / "cases.csv").write_text("id,text,targets\n1,A case,C0000000\n")
    built, memory = index("diagnosis", folder, "10 million names")
    yield memory
    yield compare_search("diagnosis", Concepts(built).find, built, 10, 3)


def self_bleu() -> Figure:
    def ours(answers: str) -> float:
        return selfbleu.diversity(answers.split("\n"))

    def nltk(answers: str) -> list[float]:
        words, smoothing = list(map(selfbleu.tokens, answers.split("\n"))), SmoothingFunction()
        return [
            sentence_bleu(words[:n] + words[n + 1 :], each, smoothing_function=smoothing.method2)
            for n, each in enumerate(words)
        ]

    # Answers to one question share much, here about half of their phrases.
    sets = (RANDOM.choice(list(texts(100, 6)), (10, 50)).tolist() for _ in range(20))
    mine, theirs = seconds([ours, nltk], ["\n".join(map(" ".join, each)) for each in sets])
    return Figure("evidence", "SelfBLEU, times as fast as NLTK", theirs / mine, least=3)


def figures(inputs: Inputs) -> Iterator[Figure]:
    yield self_bleu()
    for part in (evidence, diagnosis):
        with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
            yield from part(Path(folder))
