import pytest

from tests.analysis.synthetic import Plain, make_study
from tests.support import write_jsonl


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """A folder with a study of 24 configurations, and its plain analysis."""
    rows = make_study()
    return write_jsonl(tmp_path_factory.mktemp("study") / "s.jsonl", rows).parent, Plain(rows)
