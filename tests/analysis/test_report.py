"""The HTML report, in a real browser."""

import shutil

import pytest

from tests.support import molecule_draws, scored_draws, write_jsonl
from vtc import api
from vtc.errors import Unavailable
from vtc.tasks.molecule.task import MoleculeTask

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"> $x^$"


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    # Playwright's event loop would be in the way of Inspect's, so this ends with the module.
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def report(browser, tmp_path):
    page, problems = browser.new_page(), []
    for event in ("pageerror", "console"):
        page.on(event, lambda each: problems.append(each))
    page.on("request", lambda each: each.url.startswith("http") and problems.append(each.url))

    def open_report(folder):
        api.reproduce(
            "all", f"release={folder}", f"out={tmp_path / 'out'}", "bootstrap.resamples=20"
        )
        alone = (tmp_path / "out/report.html").rename(tmp_path / "report.html")
        page.goto(alone.as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


@pytest.fixture
def scored(tmp_path):
    replies = ["Cc1ccccc1", HOSTILE, *["CCc1ccccc1"] * 23]
    draws = write_jsonl(tmp_path / "d.jsonl", molecule_draws(replies, model=HOSTILE))
    api.score(draws, tmp_path / "scored/s.jsonl")
    return tmp_path / "scored"


def open_first_instance(page):
    page.locator("#table10 td.number a").first.click()
    page.locator("#run summary").first.click()
    page.wait_for_selector("#run details p")
    return page.locator("#run")


@pytest.mark.parametrize("released", [False, True])
def test_a_cell_leads_to_outcomes_and_draws_and_text_stays_text(report, scored, tmp_path, released):
    if released:
        api.release(scored, tmp_path / "release")
    page = report(tmp_path / "release" if released else scored)
    assert HOSTILE in page.locator("#table10").inner_text()
    assert "92.0%" in page.locator("#task-0").inner_text()  # off spec: ethylbenzene's logP is 2.2
    run = open_first_instance(page)
    assert run.locator("figcaption").all_inner_texts() == ["c1ccccc1\nin 1 of 25 draws"]
    assert run.locator("figure img").evaluate("image => image.naturalWidth") == 180
    assert run.locator("pre").all_inner_texts() == ["Cc1ccccc1", HOSTILE, *["CCc1ccccc1"] * 18]
    page.get_by_text("Back to the tables").click()
    page.wait_for_selector("#figure1 img")
    assert page.title() == "Validated Task Coverage"


def test_without_its_toolchain_an_outcome_s_text_stands(report, scored, monkeypatch):
    def lacking(*_):
        raise Unavailable("no RDKit")

    monkeypatch.setattr(MoleculeTask, "picture", lacking)
    run = open_first_instance(report(scored))
    assert (run.locator("figcaption").count(), run.locator("img").count()) == (1, 0)


@pytest.mark.parametrize("edition", ["paper", None])
def test_a_restricted_edition_shows_only_numbers(report, tmp_path, edition):
    labels = {"task": "diagnosis", "edition": edition, "output": "planted", "quality": 1}
    write_jsonl(tmp_path / "s/s.jsonl", scored_draws([["planted"]] * 5, **labels))
    assert "left out" in open_first_instance(report(tmp_path / "s")).inner_text()
    assert "planted" not in (tmp_path / "report.html").read_text()
