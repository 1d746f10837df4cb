import os
import random
import subprocess
import sys

import bm25s
import numpy as np
import pytest
import Stemmer

from tests.diagnosis.store import write_store
from tests.support import read_jsonl
from vtc.tasks.common import bm25


def index_of(texts, folder, analyzer=bm25.PASSAGES):
    bm25.write_index(texts, analyzer, folder)
    return bm25.Index(folder, analyzer)


def assert_equals_bm25s(texts, queries, folder):
    def tokenize(each, **options):
        stemmer = Stemmer.Stemmer("porter")
        return bm25s.tokenize(each, stopwords="en", stemmer=stemmer, show_progress=False, **options)

    theirs, ours = bm25s.BM25(k1=0.9, b=0.4, method="lucene"), index_of(texts, folder)
    theirs.index(tokenize(texts), show_progress=False)
    for query, words in zip(queries, tokenize(queries, return_ids=False), strict=True):
        scores = theirs.get_scores(words)
        assert np.array_equal(ours.scores(query), scores)
        matching = np.flatnonzero(scores).tolist()
        assert list(ours.ranked(query)) == sorted(matching, key=lambda n: (-scores[n], n))


def test_scores_are_bm25s_s_own_and_ties_go_by_position(tmp_path):
    chance = random.Random(0)
    words = [
        "Running",
        "runs",
        "the",
        "is",
        "dog's",
        "dogs",
        "C",
        "x1",
        "café",
        "a_b",
        "cat,",
        "it",
    ]
    texts = [" ".join(chance.choices(words, k=chance.randrange(6))) for _ in range(900)]
    assert_equals_bm25s(texts, ["run", "dogs dog cat", "The Café x1 unknown"], tmp_path)


@pytest.mark.real_data
def test_real_long_texts_score_as_in_bm25s(shared, tmp_path):
    rows = read_jsonl(shared / "data/evidence/bright_biology_questions.jsonl.gz")
    texts = [row["query"] for row in rows]
    assert_equals_bm25s(texts, texts[:20], tmp_path)


@pytest.mark.parametrize("query", ["", "the of", "zebra", "?!", "\ud83d"])
def test_a_query_without_a_known_word_finds_nothing(tmp_path, query):
    assert list(index_of(["dogs", "cats"], tmp_path).ranked(query)) == []


def test_single_letters_count_in_names_only(tmp_path):
    texts = ["vitamin K", "vitamin C", "vitamin A", "protein C", "protein S"]
    names = index_of(texts, tmp_path / "names", bm25.NAMES)
    assert [next(names.ranked(text)) for text in texts] == [0, 1, 2, 3, 4]
    assert list(index_of(texts, tmp_path / "passages").ranked("vitamin C")) == [0, 1, 2]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("task", "baseline", "instances"),
    [
        ("evidence", "question", "argkp-0,argkp-33"),
        ("diagnosis", "case-text", "PMID_15266616_100,PMID_39419027_P2"),
    ],
)
def test_every_file_is_equal_under_another_hash_seed(shared, tmp_path, task, baseline, instances):
    source = shared / "data/evidence/argkp"
    if task == "diagnosis":
        source = write_store(shared, tmp_path / "store")
    script = f"""
from vtc import api
chosen = "edition=real", "instances=[{instances}]"
api.prepare({task!r}, *chosen, "source={source}")
api.generate("task={task}", *chosen, "model=baseline/{baseline}")
"""
    written = []
    for seed in "12":
        (folder := tmp_path / seed).mkdir()
        environment = os.environ | {"PYTHONHASHSEED": seed, "VTC_DATA": "data"}
        subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, check=True)
        files = (path for path in folder.rglob("*") if path.is_file())
        written.append({path.relative_to(folder): path.read_bytes() for path in files})
    assert {".npy", ".jsonl", ".sqlite"} <= {path.suffix for path in written[0]}
    assert written[0] == written[1]
