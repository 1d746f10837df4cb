"""A release that 0.2.0 froze from a file that is refused today."""

from tests.support import ROOT
from vtc import api

RELEASE = ROOT / "tests/stored/2/uneven-release"


def test_it_opens_and_verifies_as_it_is():
    assert {row["verdict"] for row in api.verify(release=RELEASE).rows} == {"pass", "skipped"}
    assert api.coverage(RELEASE, k=1).rows[0]["vtc"] == (3 / 2 + 1.5 / 3) / 2
    assert api.reproduce("table10", release=RELEASE).rows[1]["value"] == (3 + 1) / 2
