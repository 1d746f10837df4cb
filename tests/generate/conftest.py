import pytest

from tests.support import read_jsonl

INSTANCE = "MolWt:70..200"
STUDY = ("task=molecule", "edition=sample", f"instances=[{INSTANCE}]", "request_retries=0")


@pytest.fixture
def arguments(stub):
    return ("generate", *STUDY, "model=openai-api/local/stub", f"base_url={stub.address}")


@pytest.fixture
def generate(vtc, arguments):
    return lambda *settings: vtc(*arguments, *settings, "--format=json")


@pytest.fixture
def stored(tmp_path):
    def read(stage="scored", out="output"):
        files = sorted((tmp_path / out / stage).rglob("*.jsonl"))
        return [row for file in files for row in read_jsonl(file)]

    return read
