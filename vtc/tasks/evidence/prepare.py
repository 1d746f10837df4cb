"""Builds an edition from BRIGHT-Pro's layout: {examples,aspects,documents}/DOMAIN.parquet."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from math import fsum
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from vtc.errors import InputError
from vtc.tasks.evidence.corpus import write_corpus
from vtc.tasks.evidence.score import Question
from vtc.tasks.interface import Instance, Prepared, PrepareRequest
from vtc.utils.console import notice, some
from vtc.utils.download import download, hub_url
from vtc.utils.validation import Label, add_once

DATA_SET = "yale-nlp/Bright-Pro"
REVISION = "dbdc22babbef310210e267b99249e7cec86d5edf"
DOMAINS = (
    *("biology", "earth_science", "economics", "psychology"),
    *("robotics", "stackoverflow", "sustainable_living"),
)
PAPER_TOTALS = {"questions": 739, "aspects": 2763, "gold passages": 5272, "documents": 526_319}


class _Example(BaseModel):
    id: Label
    query: str
    gold_ids: list[Label]


class _Aspect(BaseModel):
    id: str
    weight: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    supporting_docs: list[Label]


class _Document(BaseModel):
    id: Label
    content: str


_TABLES: dict[str, Any] = {"examples": _Example, "aspects": _Aspect, "documents": _Document}
# Reads one of a domain's tables by its name. Each row comes after the words that name its place.
_Reader = Callable[[str], Iterable[tuple[str, Any]]]


def prepare(request: PrepareRequest, workspace: Path) -> Prepared:
    """Indexes each domain's documents, and makes an instance of each question."""
    sample = request.edition == "sample"
    if request.edition == "open" and not request.source:
        raise InputError(
            "Evidence search has no open edition, because the paper's data is public. Use "
            "edition=paper."
        )
    instances: list[Instance] = []
    totals: Counter[str] = Counter()
    domains = {"home": _read_sample} if sample else _domains(request.source or _download(workspace))
    for domain, read in domains.items():
        documents = _read_documents(domain, read)
        if not sample:
            notice(f"Indexing {len(documents):,} documents of {domain}")
        built = list(_instances(domain, read, documents, write_corpus(workspace, documents).name))
        instances += built
        totals["questions"] += len(built)
        totals["aspects"] += sum(each.facts["aspects"] for each in built)
        totals["gold passages"] += sum(each.facts["gold"] for each in built)
        totals["documents"] += len(documents)
    if not instances:
        raise InputError(f"{request.source}: The data holds no question.")
    if request.edition == "paper" and totals != PAPER_TOTALS:
        raise InputError(
            f"This data has {_describe(totals)}, and the paper's has {_describe(PAPER_TOTALS)}. To "
            "use it, add edition=NAME and source=DIR."
        )
    origin = {"paper": f"{DATA_SET} at {REVISION}", "sample": "model-written"}
    provenance = {"source": origin.get(request.edition, "user"), "totals": dict(totals)}
    notes = [_describe(totals)]
    if out_of_reach := [name for each in instances for name in _unsupported(each)]:
        notes.append(f"No gold passage supports, so no draw can earn: {some(out_of_reach)}")
    return Prepared(instances, provenance, notes)


def _unsupported(instance: Instance) -> list[str]:
    supported = {name for names in instance.data["gold"].values() for name in names}
    return [name for name in instance.data["aspects"] if name not in supported]


def _describe(totals: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in totals.items())


def _download(workspace: Path) -> Path:
    folder = workspace / REVISION
    for name in (f"{table}/{domain}.parquet" for table in _TABLES for domain in DOMAINS):
        download(hub_url(DATA_SET, REVISION, name), None, folder, name)
    return folder


def _domains(source: Path) -> dict[str, _Reader]:
    names = {path.stem for table in _TABLES for path in source.glob(f"{table}/[!.]*.parquet")}
    if not names:
        raise InputError(
            f"{source}: This is not a folder with {{{','.join(_TABLES)}}}/DOMAIN.parquet."
        )
    return {name: partial(_read_parquet, source, name) for name in sorted(names)}


def _read_parquet(source: Path, domain: str, table: str) -> Iterable[tuple[str, Any]]:
    from vtc.tasks.common.parquet import read_rows

    return read_rows(source / table / f"{domain}.parquet", _TABLES[table])


def _read_sample(table: str) -> Iterable[tuple[str, Any]]:
    tables = tomllib.loads((Path(__file__).parent / "sample/home.toml").read_text("utf-8"))
    tables["documents"] = [{"id": n, "content": text} for n, text in tables["documents"].items()]
    return [("the sample", _TABLES[table](**row)) for row in tables[table]]


def _read_documents(domain: str, read: _Reader) -> dict[str, str]:
    documents: dict[str, str] = {}
    for place, row in read("documents"):
        if documents.setdefault(row.id, row.content) != row.content:
            raise InputError(
                f"{place}: A second, different document has the id {row.id!r}. Give each an id of "
                "its own."
            )
    if not documents:
        raise InputError(f"The domain {domain} has no documents. Add them, or remove its files.")
    return documents


def _instances(domain: str, read: _Reader, ids: Container[str], corpus: str) -> Iterator[Instance]:
    """Yields a domain's questions. `ids` are its documents', and `corpus` is their fingerprint."""
    # Only its id ties an aspect to its question, and question ids repeat across domains.
    pattern = re.compile(rf"{re.escape(domain)}-(.+)-(?:a|aspect-)\d+")
    by_question: dict[str, dict[str, _Aspect]] = {}
    for place, aspect in read("aspects"):
        if not (match := pattern.fullmatch(aspect.id)):
            raise InputError(
                f"{place}: The id {aspect.id!r} is not {domain}-QUESTION-aN or "
                f"{domain}-QUESTION-aspect-N, which are the forms of an aspect's id."
            )
        add_once(by_question.setdefault(match[1], {}), aspect.id, aspect, place, "aspect")
    for place, example in read("examples"):
        if not (aspects := by_question.pop(example.id, None)):
            raise InputError(
                f"{place}: The question {example.id} has no aspects, or is there twice."
            )
        if absent := [name for name in example.gold_ids if name not in ids]:
            raise InputError(
                f"{place}: The gold id {absent[0]!r} is not among the documents. Add it, or remove "
                "the id."
            )
        total = fsum(aspect.weight for aspect in aspects.values())
        question = Question(
            question=example.query,
            corpus=corpus,
            aspects={name: aspect.weight / total for name, aspect in aspects.items()},
            gold={
                document: [n for n, aspect in aspects.items() if document in aspect.supporting_docs]
                for document in example.gold_ids
            },
        )
        facts = {"aspects": len(aspects), "gold": len(question.gold)}
        yield Instance(id=f"{domain}-{example.id}", data=question.model_dump(), facts=facts)
    for orphan in by_question:
        raise InputError(
            f"{domain} has aspects of question {orphan}, but no such question. Add it, or "
            "remove its aspects."
        )
