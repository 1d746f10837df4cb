"""An evaluator runs these tests, one for each thing that a release or the paper claims."""

from collections import Counter

import pytest

from vtc.records.manifest import RELEASE_FORMAT
from vtc.release.results import TABLES
from vtc.settings.compose import paper_tasks
from vtc.utils.checks import FAILURES
from vtc.utils.console import printable

SOURCES = ("file ", "edition ", "draw", "configurations", "contents")
PRINTED = ["table2", "table3", "table9", "table10", "table11", "table13", "section6.3"]
PRINTED += ["appendixB.1", "appendixD.3", "leader", "reference regrets", "the printed tables"]


@pytest.fixture
def confirm(checks, record_property):
    def confirm_checks(name, belongs):
        rows = [row for row in checks if belongs(row["check"])]

        def lines(*verdicts):
            form = "{verdict}: {check}: expected {expected}, found {actual}"
            return [printable(form.format(**row)) for row in rows if row["verdict"] in verdicts]

        if failed := lines(*FAILURES):
            pytest.fail("\n".join(failed), pytrace=False)
        if len(left_out := lines("skipped")) == len(rows):
            pytest.skip("\n".join(left_out) or f"skipped: {name}, which this release does not have")
        worth_a_line = lines("pass", "tolerated", "skipped", "beyond tolerance")
        counts = Counter(row["verdict"] for row in rows)
        summary = f"{name}: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.items())
        record_property("checked", "\n".join(worth_a_line) or summary)

    return confirm_checks


def test_files_and_manifest_are_whole(confirm):
    confirm("the files", lambda check: check.startswith(SOURCES))


@pytest.mark.parametrize("result", ["coverage", *TABLES[RELEASE_FORMAT]])
def test_result_follows_from_the_scores(confirm, result):
    confirm(result, lambda check: check.partition(",")[0] == result)


@pytest.mark.parametrize("task", [task.name for task in paper_tasks()])
def test_scores_follow_from_the_raw_draws(confirm, task):
    confirm(
        f"the draws of {task}",
        lambda check: check.replace(":", " ").split()[:2] == ["rescore", task],
    )


@pytest.mark.parametrize("part", PRINTED)
def test_the_paper_agrees_with_itself(confirm, part):
    confirm(f"{part} of the paper", lambda check: check.startswith((f"{part}: ", f"{part} ")))


def test_a_rerun_bears_out_the_paper_s_claims(confirm):
    confirm("a rerun of the paper", lambda check: check.startswith("rerun: "))


def test_no_check_fails(checks):
    if failed := [row["check"] for row in checks if row["verdict"] in FAILURES]:
        pytest.fail(printable(f"These checks failed: {', '.join(failed)}"), pytrace=False)
