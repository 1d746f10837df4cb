"""Indexing and search on generated corpora of the real size, and SelfBLEU beside NLTK.

    uv run python benchmarks/search.py [evidence] [diagnosis] [selfbleu]

The words are random letters with Zipf's frequencies. Exits 1 if a goal is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import bm25s
import numpy as np
import polars
import Stemmer
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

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


def index(task: str, folder: Path) -> tuple[Path, bool]:
    command = [sys.executable, "-m", "vtc", "prepare", task, "edition=big", f"source={folder}"]
    environment = os.environ | {"VTC_DATA": str(folder / "data")}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("indexing failed")
    gigabytes = usage.ru_maxrss * 1024 / 1e9
    print(f"{task}: indexed in {gigabytes:.2f} GB, {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    return next(folder.glob(f"data/tasks/{task}/indices/*")), gigabytes < 4


def compare_search(ours: Callable[[str], object], folder: Path, k: int, length: int) -> bool:
    raw, stemmer = bm25s.BM25.load(folder, mmap=True), Stemmer.Stemmer("porter")

    def theirs(query: str) -> object:
        words = bm25s.tokenize(query, stemmer=stemmer, return_ids=False, show_progress=False)
        return raw.retrieve(words, k=k, show_progress=False)

    mine, bare = seconds([ours, theirs], list(texts(60, length)))
    print(
        f"  search of {length} words: {mine * 1e3:.1f} ms / {bare * 1e3:.1f} ms = {mine / bare:.2f}"
    )
    return mine <= 1.5 * bare


def evidence(folder: Path) -> bool:
    content = polars.Series(texts(DOCUMENTS, WORDS_PER_DOCUMENT))
    print(f"{len(content):,} documents, {content.str.len_chars().sum():,} characters")
    tables = {
        "documents": {"id": list(map(str, range(DOCUMENTS))), "content": content},
        "examples": {"id": [0], "query": ["q"], "gold_ids": [["0"]]},
        "aspects": {"id": ["one-0-a1"], "weight": [1], "supporting_docs": [["0"]]},
    }
    for table, columns in tables.items():
        (folder / table).mkdir()
        polars.DataFrame(columns).write_parquet(folder / table / "one.parquet")
    built, fits = index("evidence", folder)
    corpus = Corpus(built)
    quick = [compare_search(lambda query: corpus.pool([query]), built, 15, n) for n in (8, 100)]
    return fits and all(quick)


def diagnosis(folder: Path) -> bool:
    with (folder / "MRCONSO.RRF").open("w") as file:
        for number, name in enumerate(texts(NAMES, WORDS_PER_NAME)):
            file.write(
                f"C{number // NAMES_PER_CONCEPT:07}|ENG|P|L|PF|S|Y|A||||X|PT|1|{name}|0|N||\n"
            )
    with (folder / "MRSTY.RRF").open("w") as file:
        file.writelines(f"C{n:07}|T047|B|Disease|A||\n" for n in range(NAMES // NAMES_PER_CONCEPT))
    (folder / "MRDEF.RRF").touch()
    (folder / "cases.csv").write_text("id,text,targets\n1,A case,C0000000\n")
    built, fits = index("diagnosis", folder)
    return compare_search(Concepts(built).find, built, 10, 3) and fits


def self_bleu(_: Path) -> bool:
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
    print(f"SelfBLEU of ten answers of 300 words: {theirs / mine:.1f} times as fast as NLTK")
    return theirs >= 3 * mine


if __name__ == "__main__":
    parts = {"evidence": evidence, "diagnosis": diagnosis, "selfbleu": self_bleu}
    met = []
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            met.append(parts[part](Path(name)))
    sys.exit(0 if all(met) else 1)
