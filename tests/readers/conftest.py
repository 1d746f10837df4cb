import pytest

from tests.support import read_jsonl


@pytest.fixture
def curve(vtc):
    def run(*arguments):
        result = vtc("coverage", *arguments, "--format=json")
        assert result.code == 0, result.err
        return [row["vtc"] for row in result.rows]

    return run


@pytest.fixture
def score(vtc, tmp_path):
    def run(*arguments):
        (tmp_path / "out.jsonl").unlink(missing_ok=True)
        result = vtc("score", *arguments, "--out", "out.jsonl")
        return read_jsonl(tmp_path / "out.jsonl") if result.code == 0 else result

    return run
