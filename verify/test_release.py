"""What an evaluator runs: one test for each thing that a release claims."""

import pytest

from vtc.console import printable
from vtc.release.results import TABLES

SOURCES = ("file ", "edition ", "draw", "configurations", "contents")


@pytest.fixture
def confirm(checks, record_property):
    def confirm_checks(*prefixes):
        rows = [row for row in checks if row["check"].startswith(prefixes)]
        lines = {verdict: [] for verdict in ("pass", "fail", "tolerated", "skipped")}
        for row in rows:
            line = "{verdict}: {check}: expected {expected}, found {actual}".format(**row)
            lines[row["verdict"]].append(printable(line))
        if lines["fail"]:
            pytest.fail("\n".join(lines["fail"]), pytrace=False)
        if not lines["pass"]:
            pytest.skip("; ".join(lines["skipped"]) or "the release gave nothing to check")
        record_property("checked", "\n".join(line for kind in lines.values() for line in kind))

    return confirm_checks


def test_files_and_manifest_are_whole(confirm):
    confirm(*SOURCES)


@pytest.mark.parametrize("result", ["coverage", *TABLES])
def test_result_follows_from_the_scores(confirm, result):
    confirm(result)


def test_scores_follow_from_the_raw_draws(confirm):
    confirm("rescore ")


def test_no_check_fails(checks):
    assert [row["check"] for row in checks if row["verdict"] == "fail"] == []
