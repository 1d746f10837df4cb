"""Reads problems from Parquet files with the columns of DeepMind's CodeContests."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from vtc.errors import InputError
from vtc.tasks.bugs.judge import Limits
from vtc.tasks.bugs.problem import Problem
from vtc.tasks.common.parquet import read_rows
from vtc.utils.download import download, hub_url
from vtc.utils.validation import add_once

DATA_SET = "deepmind/code_contests"
REVISION = "802411c3010cb00d1b05bad57ca77365a3c699d6"
PINNED = {
    "valid-00000-of-00001-5e672c5751f060d3.parquet": (
        "02e8c1ccedae716f1e43cc813fcb7823c3db666ea92638820aba80e8cef451ab"
    ),
    "test-00000-of-00001-9c49eeff30aacaa8.parquet": (
        "aa426cbdb202bf8703b658bcb31fd1878ca7cfd33ca07d3b703dc94ca6a2b651"
    ),
}
CPP = 2

# "1575_A. Another Sorting Problem". A title may hold commas, which `instances=[a,b]` cannot.
_CODEFORCES_TITLE = re.compile(r"^(\d+_[A-Z]\d*)\. .*")


class _Columns(BaseModel):
    """Holds lists that stand side by side."""

    @model_validator(mode="after")
    def _equally_long(self) -> Self:
        if len({len(values) for _, values in self}) > 1:
            raise ValueError("its lists must be equally long")
        return self


class _Tests(_Columns):
    input: list[str]
    output: list[str]


class _Solutions(_Columns):
    language: list[int]
    solution: list[str]

    def in_cpp(self) -> list[str]:
        pairs = zip(self.language, self.solution, strict=True)
        return [source for language, source in pairs if language == CPP]


class _Duration(BaseModel):
    seconds: Annotated[int, Field(ge=0)] | None
    nanos: Annotated[int, Field(ge=0)] | None


class _Row(BaseModel):
    name: Annotated[str, Field(min_length=1)]
    description: str
    public_tests: _Tests | None
    private_tests: _Tests | None
    generated_tests: _Tests | None
    solutions: _Solutions
    incorrect_solutions: _Solutions
    time_limit: _Duration | None
    memory_limit_bytes: Annotated[int, Field(ge=1 << 20, le=1 << 40)] | Literal[0] | None
    input_file: str | None
    output_file: str | None

    def problem(self) -> Problem:
        groups = filter(None, (self.public_tests, self.private_tests, self.generated_tests))
        limit = self.time_limit
        seconds = (limit.seconds or 0) + (limit.nanos or 0) / 1e9 if limit else None
        return Problem(
            _CODEFORCES_TITLE.sub(r"\1", self.name),
            self.description,
            Limits.for_problem(seconds, self.memory_limit_bytes),
            [pair for g in groups for pair in zip(g.input, g.output, strict=True)],
            self.solutions.in_cpp(),
            self.incorrect_solutions.in_cpp(),
            uses_files=bool(self.input_file or self.output_file),
        )


def find_files(source: Path | None, workspace: Path) -> list[Path]:
    """Returns the files to read. Of a copy of the whole data set, the train split is left out."""
    if source is None:
        return [
            download(hub_url(DATA_SET, REVISION, f"data/{name}"), sha256, workspace)
            for name, sha256 in PINNED.items()
        ]
    if source.is_file():
        return [source]
    files = [
        path
        for path in sorted(source.rglob("*"))
        if path.suffix.lower() == ".parquet" and not path.name.lower().startswith(("train-", "."))
    ]
    if not files:
        raise InputError(f"{source}: This is neither a file nor a folder with Parquet files.")
    return files


def read_problems(files: list[Path]) -> list[Problem]:
    """Returns the problems in some Parquet files, with their C++ programs only."""
    problems: dict[str, Problem] = {}
    for place, row in (pair for path in files for pair in read_rows(path, _Row)):
        problem = row.problem()
        add_once(problems, problem.id, problem, place, "problem")
    return list(problems.values())
